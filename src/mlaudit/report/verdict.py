"""The verdict in plain sentences, for a reader who has never heard of AUC."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from mlaudit.core.counts import Confusion
from mlaudit.messages import Message
from mlaudit.report import text
from mlaudit.report.blocks import Block, Paragraph
from mlaudit.report.context import BinaryCounts, ReportContext
from mlaudit.report.counts import count_sentences
from mlaudit.report.trend import trend
from mlaudit.stats.default_threshold import ALMOST_NONE
from mlaudit.stats.results import DEFAULT_RULES

if TYPE_CHECKING:
    from mlaudit.audit.record import Record
    from mlaudit.core.records import Estimate
    from mlaudit.stats.results import Comparison, Threshold

_MOST_NAMED = 4


class VerdictText(NamedTuple):
    """The first screen's sentences, in the order in which they are read."""

    headline: str
    alerts: list[str]
    """The findings that come before any figure. Empty in a medium that draws them as blocks."""
    counts: list[str]
    actions: list[str]
    checks: str
    standing: list[str]

    @property
    def evidence(self) -> list[str]:
        return [*self.alerts, *self.counts]

    @property
    def advice(self) -> list[str]:
        return [*self.actions, *filter(None, [self.checks]), *self.standing]


def verdict_sentences(record: Record, lang: str) -> list[str]:
    """What was decided, on what evidence, and what to do about it."""
    said = verdict_text(ReportContext(record, lang, keywords=True))
    return [said.headline, *said.evidence, *said.advice]


def verdict_text(report: ReportContext) -> VerdictText:
    if report.status == "inverted":
        return _inverted(report)
    first = [found for found in report.record.findings if found.comes_first]
    doubt = [report.say("verdict.doubtful")] * (report.status == "untrusted")
    return VerdictText(
        _headline(report),
        [report.render(found.explanation()) for found in first if report.medium == "html"],
        [*doubt, *count_sentences(report)],
        _threshold_advice(report),
        _checks(report),
        [*_about_the_samples(report), _standing(report), *_caveats(report)],
    )


def with_alerts_first(report: ReportContext, blocks: Iterable[Block]) -> list[Block]:
    """A section's blocks, with the findings that cannot wait moved up to the headline."""
    kept: list[Block] = []
    for block in blocks:
        if isinstance(block, Paragraph) and block.role == "headline":
            kept += [block, *report.alerts]
        elif block not in report.alerts:
            kept.append(block)
    return kept


def _inverted(report: ReportContext) -> VerdictText:
    first, models = report.inverted[0], [finding.models[0] for finding in report.inverted]
    auc, headline = first.evidence["auc"], report.say("verdict.headline.inverted", models=models)
    evidence = report.say("verdict.standing.inverted", model=models[0], auc=auc, turned=1 - auc)
    remedies = dict.fromkeys(report.words(finding, "remedy") for finding in report.inverted)
    return VerdictText(headline, [], [evidence], list(remedies), "", [])


def _about_the_samples(report: ReportContext) -> list[str]:
    record, design, sentences = report.record, report.record.design, []
    facts = {"model": report.model, "reference": design.reference, "metric": report.skill_metric}
    if report.drop:
        sentences.append(report.words(report.drop, "text"))
        if trend(record) == "recovered":
            sentences.append(report.say("samples.verdict.recovered"))
    elif design.judged == "reference":
        sentences.append(report.say("samples.verdict.no_outcomes", **facts))
    elif design.judged and report.status != "no_skill" and report.model in report.reference.skilled:
        own = [each.models[report.model] for each in record.samples]
        moved = any(figures.scores and figures.scores.moved for figures in own)
        sentences.append(report.say(f"samples.verdict.{'moved' if moved else 'steady'}", **facts))
    fell = [
        f.models[0] for f in record.findings if f.code == "sample_drop" and f is not report.drop
    ]
    shifts = (report.words(f, "text") for f in record.findings if f.code == "outcome_drift")
    others = [report.say("samples.verdict.others_fell", models=fell)] if fell else []
    return [*sentences, *others, *shifts]


def _headline(report: ReportContext) -> str:
    verdict, kind = report.record.verdict, report.status
    if kind == "untrusted":
        blocking = sum(finding.severity == "blocking" for finding in report.record.findings)
        return report.say("verdict.headline.untrusted", count=blocking)
    others, unnamed = verdict.tied[1 : _MOST_NAMED + 1], verdict.tied[_MOST_NAMED + 1 :]
    if report.badge != kind:
        kind = "fallen_winner" if (report.badge, kind) == ("fallen", "winner") else report.badge
    elif kind == "tie" and unnamed:
        kind = "wide_tie"
    elif kind == "no_skill" and verdict.skilled:
        kind = "unskilled_leader"
    elif kind == "no_skill" and list(report.contenders) == [verdict.best]:
        kind = "no_skill_alone"
    facts = {"model": verdict.best, "metric": verdict.metric, "others": others}
    return report.say(f"verdict.headline.{kind}", count=len(unnamed), **facts)


def _standing(report: ReportContext) -> str:
    """The best model's score, and what it amounts to beside guessing or the nearest rival."""
    verdict = report.record.verdict
    score = _score(report, verdict.metric)
    if report.status == "no_skill" and verdict.metric != report.skill_metric:
        skill = _score(report, report.skill_metric)  # which is what was tested
        return report.say(
            "verdict.standing.no_skill_on", model=verdict.best, score=score, skill=skill
        )
    if report.status in ("winner", "tie") and (lead := _lead(report)):
        gap = report.cell(lead.difference).text.removeprefix("-")
        kind = report.doubt_of(lead) or report.status
        key = f"verdict.standing.{kind}" if gap.strip("0.") else "verdict.standing.level"
        return report.say(key, model=verdict.best, score=score, lead=gap, rival=lead.b)
    kind = {"winner": "single", "tie": "leader"}.get(report.status, report.status)
    return report.say(f"verdict.standing.{kind}", model=verdict.best, score=score)


def _score(report: ReportContext, metric: str) -> str:
    verdict = report.record.verdict
    part = report.ranked[verdict.best]
    cell = report.cell(part.metrics[metric])
    asides = [report.say("verdict.likely", range=cell.detail)] if cell.detail else []
    if (chance := report.chance(metric, part)) is not None:
        figure = text.number(chance, text.decimals(chance, least=2))
        asides.append(report.say("verdict.guessing", chance=figure))
    if report.record.metrics[metric].per_class and not report.binary:
        asides.append(report.say("verdict.macro"))
    if not report.record.metrics[metric].higher_is_better:
        asides.append(report.say("verdict.lower_is_better"))
    value = report.inline(cell._replace(detail=report.say("report.clause_gap").join(asides)))
    return report.say(f"part.{verdict.basis}.score", metric=metric, value=value)


def _lead(report: ReportContext) -> Comparison | None:
    """The best model against the nearest rival that the verdict is about."""
    leads = report.leads
    rivals = [name for name in report.record.verdict.tied or report.contenders if name in leads]
    rivals.sort(key=lambda name: not report.doubt_of(leads[name]))
    return next((leads[n] for n in rivals if not math.isnan(leads[n].difference.value)), None)


def _threshold_advice(report: ReportContext) -> list[str]:
    threshold = report.record.models[report.model].threshold
    usable = report.status not in ("untrusted", "no_skill")
    advice = []
    if threshold and threshold.rule not in DEFAULT_RULES and (usable or not threshold.met):
        advice += threshold_sentences(report, report.model)
    thresholds = (report.record.models[name].threshold for name in report.contenders)
    if len({each.demand for each in thresholds if each}) > 1:
        advice += other_thresholds(report)
    return advice


def other_thresholds(report: ReportContext) -> list[str]:
    """Where the best model's rivals were cut, if any was cut at a number."""
    listed = [
        Message(
            f"verdict.others.{'low' if cut.low else 'high'}",
            model=name,
            value=text.exact(cut.value),
        )
        for name in report.contenders
        if name != report.model and (cut := report.record.models[name].threshold)
        if not math.isnan(cut.value)
    ]
    return [report.say("verdict.others.thresholds", listed=listed)] if listed else []


def _checks(report: ReportContext) -> str:
    """Whether the checks passed, apart from the findings that stand under the headline."""
    if not report.warnings:
        return "" if report.alerts else report.say("verdict.checks.passed")
    titles = report.say("report.clause_gap").join(dict.fromkeys(f.title for f in report.warnings))
    key = "verdict.checks.also_warned" if report.alerts else "verdict.checks.warned"
    return report.say(key, titles=titles)


def _caveats(report: ReportContext) -> list[str]:
    verdict = report.record.verdict
    sentences = _about_the_tie(report) if report.status == "tie" else []
    if report.status == "no_skill" and verdict.skilled:
        sentences.append(report.say("verdict.others_skilled", models=verdict.skilled))
    if verdict.corrected:
        sentences += _corrected(report, verdict.corrected)
    elif verdict.optimistic:
        sentences.append(report.say("verdict.optimistic"))
    return sentences


def _corrected(report: ReportContext, corrected: Estimate) -> list[str]:
    """Nothing, where the lead is so clear that luck had no part in it."""
    verdict, cell = report.record.verdict, report.cell(corrected)
    if cell.text == report.cell(report.ranked[verdict.best].metrics[verdict.metric]).text:
        return []
    value = report.inline(cell._replace(detail=report.say("verdict.likely", range=cell.detail)))
    return [report.say("verdict.corrected", value=value)]


def _about_the_tie(report: ReportContext) -> list[str]:
    verdict, sentences = report.record.verdict, []
    if verdict.simplest == verdict.best:
        sentences.append(report.say("verdict.none_simpler"))
    elif verdict.simplest is not None and verdict.simplest in verdict.skilled:
        value, best = (
            report.cell(report.ranked[name].metrics[verdict.metric]).text
            for name in (verdict.simplest, verdict.best)
        )
        sentences.append(
            report.say("verdict.simpler", model=verdict.simplest, value=value, best=best)
        )
    key = "verdict.never_settled" if verdict.rows_to_settle is None else "verdict.rows_to_settle"
    if verdict.gap_to_settle:
        key = "verdict.gap_to_settle"
    facts = {"rows": verdict.rows_to_settle, "gap": verdict.gap_to_settle}
    return [*sentences, report.say(key, model=verdict.best, rival=verdict.tied[1], **facts)]


def threshold_sentences(report: ReportContext, model: str) -> list[str]:
    """The number to deploy, and whether it meets the user's demand."""
    threshold = report.record.models[model].threshold
    if threshold is None:
        return []
    if threshold.rule == "predict":
        return [] if report.medium == "terminal" else [report.say("verdict.threshold.predict")]
    aim = threshold_aim(report, threshold)
    tn, fp, fn, tp = BinaryCounts.of(report.quoted[model])
    flags_all = tn + fn == 0
    if math.isnan(threshold.value):
        rule = report.say("verdict.threshold.nothing", aim=aim)
    else:
        value = text.exact(threshold.value)
        fit = (
            report.status not in ("untrusted", "inverted")
            and model in report.record.verdict.skilled
        )
        one_sided = tp < ALMOST_NONE * (tp + fn) or tn < ALMOST_NONE * (tn + fp)
        useless = flags_all or not tp + fp or (one_sided and threshold.rule in DEFAULT_RULES)
        # Whether 0 means anything depends on the score's units.
        sound = (threshold.met or threshold.too_few_rows) and threshold.rule != "zero"
        sound = sound and report.badge not in ("fallen", "no_gain")
        kind = "threshold" if fit and sound and not useless else "counted_at"
        rule = report.say(f"verdict.{kind}.{threshold_scale(threshold)}", value=value, aim=aim)
    rules = [rule, *[report.say("verdict.threshold.flags_all")] * flags_all]
    if threshold.met:
        return rules
    facts: dict[str, object] = {"demand": threshold.demand, "level": report.level}
    if threshold.refuted:
        rate = report.quoted[model].metrics[threshold.rule].value
        cause, facts = _refuted(threshold), facts | {"metric": threshold.rule, "value": rate}
    elif not threshold.too_few_rows:
        cause = "unmet"
        rules[:0] = _closest(report, model, threshold)
    elif threshold.assured:
        cause, facts = (
            "too_few_rows",
            facts | {"assured": math.floor(threshold.assured * 1e3) / 1e3},
        )
    else:
        cause = "too_little"
    return [report.say(f"verdict.threshold.{cause}", **facts), *rules]


def _closest(report: ReportContext, model: str, threshold: Threshold) -> list[str]:
    if threshold.rule not in report.quoted[model].metrics:
        return []
    counts = report.counts_at_threshold(model) or BinaryCounts.of(report.quoted[model])
    value = report.record.metrics[threshold.rule].of(
        Confusion.from_matrix(np.reshape(counts, (2, 2)))
    )
    return [report.say("verdict.threshold.reached", metric=threshold.rule, value=float(value))]


def threshold_scale(threshold: Threshold) -> str:
    return "low_score" if threshold.low else threshold.scale


def _refuted(threshold: Threshold) -> str:
    return "refuted_later" if threshold.chosen_on == "reference" else "refuted"


def threshold_aim(report: ReportContext, threshold: Threshold) -> str:
    """Why the threshold is where it is, as a phrase."""
    rule = "replaced" if threshold.replaced else str(threshold.rule)
    if not threshold.met:
        rule = _refuted(threshold) if threshold.refuted else "closest"
    elif threshold.assured is not None:
        later = report.record.design.time is not None or threshold.chosen_on == "reference"
        rule = "assured_in_time" if later else "assured"
    demand = threshold.demand or threshold.rule
    return report.say(f"verdict.aim.{rule}", demand=demand, level=report.level)


def threshold_origin(report: ReportContext, model: str) -> str:
    """Which rows a learned threshold was chosen on."""
    threshold = report.record.models[model].threshold
    if threshold is None or threshold.chosen_on is None:
        return ""
    brief = threshold.chosen_on == "cross_fitted" and report.medium == "terminal"
    key = "verdict.chosen_on.labelled" if brief else f"verdict.chosen_on.{threshold.chosen_on}"
    return report.say(key, reference=report.record.design.reference)


def metric_reason(report: ReportContext) -> str:
    """Why this metric decides, and so whether to read the ROC or the PR curve."""
    verdict, task = report.record.verdict, report.record.task
    share = text.percent(task.class_counts[-1] / task.rows)
    if report.weighted and report.binary:
        share = report.as_counted(text.percent(report.prevalence))
    return report.say(f"verdict.metric.{verdict.metric_reason}", metric=verdict.metric, share=share)


def task_sentence(report: ReportContext) -> str:
    """The rows and classes, naming the positive one."""
    samples = report.record.samples
    apart = [each for each in samples if not each.is_period] or samples
    if waiting := sum(each.rows - each.known for each in apart):
        return report.join(_labelled_rows(report), report.say("samples.more_rows", rows=waiting))
    return _labelled_rows(report)


def _labelled_rows(report: ReportContext) -> str:
    task = report.record.task
    if not report.binary:
        kind = "multilabel" if task.multilabel else "multiclass"
        return report.say(f"verdict.task.{kind}", rows=task.rows, classes=len(task.classes))
    return report.say(
        "verdict.task.binary",
        rows=task.rows,
        positive=report.classes[1],
        positives=task.class_counts[1],
        negative=report.classes[0],
        negatives=task.class_counts[0],
    )


def failure_sentences(report: ReportContext) -> list[str]:
    """Each failed model, with its fold and cause."""
    sentences = []
    for name, model in report.record.models.items():
        if failure := model.failure:
            key = "verdict.failed.refit" if failure.fold is None else "verdict.failed.fold"
            facts = {
                "when": report.say(key, fold=failure.fold),
                "cause": text.shorten(failure.cause, 400),
            }
            sentences.append(report.say(f"verdict.failed.{failure.kind}", model=name, **facts))
    return sentences
