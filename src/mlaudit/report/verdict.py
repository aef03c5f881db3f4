"""The verdict in plain sentences, for a reader who has never heard of AUC."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, NamedTuple

from mlaudit.core.formulas import METRICS
from mlaudit.report import text
from mlaudit.report.view import Outcomes, View

if TYPE_CHECKING:
    from mlaudit.audit.record import Record
    from mlaudit.stats.results import Comparison, Threshold

_DEFAULT_RULES = ("predict", "half", "zero")
_MOST_NAMED = 3


class Summary(NamedTuple):
    headline: str
    evidence: list[str]
    advice: list[str]


def verdict_sentences(record: Record, lang: str) -> list[str]:
    """What was decided, on what evidence, and what to do about it."""
    headline, evidence, advice = summarise(View(record, lang))
    return [headline, *evidence, *advice]


def summarise(view: View) -> Summary:
    return Summary(_headline(view), [_standing(view), _in_counts(view)], _advice(view))


def _headline(view: View) -> str:
    verdict, kind = view.record.verdict, view.status
    if kind == "untrusted":
        blocking = sum(finding.severity == "blocking" for finding in view.record.findings)
        return view.say("verdict.headline.untrusted", count=blocking)
    others, unnamed = verdict.tied[1 : _MOST_NAMED + 1], verdict.tied[_MOST_NAMED + 1 :]
    if kind == "tie" and unnamed:
        kind = "wide_tie"
    elif kind == "no_skill" and verdict.skilled:
        kind = "unskilled_leader"
    elif kind == "no_skill" and list(view.contenders) == [verdict.best]:
        kind = "no_skill_alone"
    facts = {"model": verdict.best, "metric": verdict.metric, "others": others}
    return view.say(f"verdict.headline.{kind}", count=len(unnamed), **facts)


def _standing(view: View) -> str:
    """The best model's score, and what it amounts to beside guessing or the nearest rival."""
    verdict = view.record.verdict
    part = view.ranked[verdict.best]
    cell = view.cell(part.metrics[verdict.metric])
    asides = [view.say("verdict.likely", range=cell.detail)] if cell.detail else []
    if (chance := view.chance(verdict.metric, part)) is not None:
        asides.append(
            view.say("verdict.guessing", chance=text.number(chance, text.decimals(chance, least=2)))
        )
    if not METRICS[verdict.metric].higher_is_better:
        asides.append(view.say("verdict.lower_is_better"))
    score = view.say(
        f"verdict.score.{verdict.basis}",
        metric=verdict.metric,
        value=view.inline(cell._replace(detail=view.say("report.clause_gap").join(asides))),
    )
    if view.status in ("winner", "tie") and (lead := _lead(view)):
        gap = view.cell(lead.difference).text.removeprefix("-")
        key = f"verdict.standing.{view.status}"
        return view.say(key, model=verdict.best, score=score, lead=gap, rival=lead.b)
    kind = {"winner": "single", "tie": "leader"}.get(view.status, view.status)
    return view.say(f"verdict.standing.{kind}", model=verdict.best, score=score)


def _lead(view: View) -> Comparison | None:
    """The best model against the nearest rival that the verdict is about."""
    leads = against_best(view)
    rivals = [name for name in view.record.verdict.tied or view.contenders if name in leads]
    return next((leads[n] for n in rivals if not math.isnan(leads[n].difference.value)), None)


def against_best(view: View) -> dict[str, Comparison]:
    """The comparisons that the verdict rests on, by rival."""
    verdict = view.record.verdict
    deciding = verdict.best, verdict.basis, verdict.metric
    return {c.b: c for c in view.record.comparisons if (c.a, c.part, c.metric) == deciding}


def _in_counts(view: View) -> str:
    confusion = view.part.confusion
    tally = "weights" if view.weighted else "counts"
    if not view.binary:
        right = sum(row[index] for index, row in enumerate(confusion))
        return view.say(
            f"verdict.{tally}.multiclass",
            rows=view.rows,
            right=text.count(right),
            share=text.percent(right / sum(map(sum, confusion))),
            classes=len(confusion),
        )
    _, fp, fn, tp = Outcomes.of(view.part)
    if tp + fn == 0:
        return view.say("verdict.no_positives", rows=view.rows, positive=view.positive)
    if tp + fp == 0:
        return view.say("verdict.no_flags", rows=view.rows, positive=view.positive)
    return view.say(
        f"verdict.{tally}.binary",
        rows=view.rows,
        positive=view.positive,
        caught=text.count(tp),
        positives=text.count(tp + fn),
        alarms=round(fp),
        recall=text.percent(tp / (tp + fn)),
        precision=text.percent(tp / (tp + fp)),
    )


def _advice(view: View) -> list[str]:
    verdict = view.record.verdict
    advice = []
    # The threshold comes before any other model is named, so that it is plainly the best one's.
    threshold = view.record.models[verdict.best].threshold
    if threshold and threshold.rule not in _DEFAULT_RULES and (view.advisable or not threshold.met):
        advice += threshold_sentences(view, verdict.best)
    if view.status == "tie":
        advice += _about_the_tie(view)
    if view.status == "no_skill" and verdict.skilled:
        advice.append(view.say("verdict.others_skilled", models=verdict.skilled))
    if verdict.optimistic:
        advice.append(view.say("verdict.optimistic"))
    return advice


def _about_the_tie(view: View) -> list[str]:
    verdict, sentences = view.record.verdict, []
    if verdict.simplest == verdict.best:
        sentences.append(view.say("verdict.none_simpler"))
    elif verdict.simplest is not None and verdict.simplest in verdict.skilled:
        value, best = (
            view.cell(view.ranked[name].metrics[verdict.metric]).text
            for name in (verdict.simplest, verdict.best)
        )
        sentences.append(
            view.say("verdict.simpler", model=verdict.simplest, value=value, best=best)
        )
    key = "verdict.never_settled" if verdict.rows_to_settle is None else "verdict.rows_to_settle"
    pair = {"model": verdict.best, "rival": verdict.tied[1]}
    return [*sentences, view.say(key, rows=verdict.rows_to_settle, **pair)]


def threshold_sentences(view: View, model: str) -> list[str]:
    """The number to deploy, and whether it meets the user's demand."""
    threshold = view.record.models[model].threshold
    if threshold is None:
        return []
    if threshold.rule == "predict":
        return [view.say("verdict.threshold.predict")]
    aim = threshold_aim(view, threshold)
    if math.isnan(threshold.value):
        rule = view.say("verdict.threshold.nothing", aim=aim)
    else:
        value = text.exact(threshold.value)
        fit = view.status != "untrusted" and model in view.record.verdict.skilled
        kind = "threshold" if fit else "counted_at"
        rule = view.say(f"verdict.{kind}.{threshold.scale}", value=value, aim=aim)
    if threshold.met:
        return [rule]
    return [view.say("verdict.threshold.unmet", demand=threshold.demand), rule]


def threshold_aim(view: View, threshold: Threshold) -> str:
    """Why the threshold is where it is, as a phrase."""
    rule = threshold.rule if threshold.met else "closest"
    return view.say(f"verdict.aim.{rule}", demand=threshold.demand or threshold.rule)


def threshold_origin(view: View, model: str) -> str:
    """Which rows a learned threshold was chosen on."""
    threshold = view.record.models[model].threshold
    if threshold is None or threshold.chosen_on is None:
        return ""
    return view.say(f"verdict.chosen_on.{threshold.chosen_on}")


def metric_reason(view: View) -> str:
    """Why this metric decides, and so whether to read the ROC or the PR curve."""
    verdict, task = view.record.verdict, view.record.task
    share = text.percent(task.class_counts[-1] / task.rows)
    if view.weighted and view.binary:
        share = view.as_counted(text.percent(view.prevalence))
    return view.say(f"verdict.metric.{verdict.metric_reason}", metric=verdict.metric, share=share)


def ranked_by(view: View) -> str:
    """The line above a leaderboard that is only text."""
    return view.say("report.ranked_by", metric=view.record.verdict.metric, level=view.level)


def task_sentence(view: View) -> str:
    """The rows and classes, naming the positive one."""
    task = view.record.task
    if not view.binary:
        return view.say("verdict.task.multiclass", rows=task.rows, classes=len(task.classes))
    return view.say(
        "verdict.task.binary",
        rows=task.rows,
        positive=view.classes[1],
        positives=task.class_counts[1],
        negative=view.classes[0],
        negatives=task.class_counts[0],
    )


def failure_sentences(view: View) -> list[str]:
    """Each failed model, with its fold and cause."""
    return [
        view.say(
            f"verdict.failed.{failure.kind}",
            model=name,
            cause=text.shorten(failure.cause, 400),
            when=view.say(
                "verdict.failed.refit" if failure.fold is None else "verdict.failed.fold",
                fold=failure.fold,
            ),
        )
        for name, model in view.record.models.items()
        if (failure := model.failure)
    ]
