"""Pass or fail for a build, only where the data can tell."""

from __future__ import annotations

import math
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Literal

from mlaudit.audit import views
from mlaudit.audit.record import Part, Record
from mlaudit.audit.settings import key_for_task
from mlaudit.checks.samples import drop_finding
from mlaudit.core.formulas import METRICS
from mlaudit.core.records import Estimate, Finding
from mlaudit.core.types import Label
from mlaudit.messages import InputError, Message
from mlaudit.stats.comparisons import separate_difference
from mlaudit.stats.power import rows_needed, unit_of
from mlaudit.stats.validation import metric_key

Outcome = Literal["passed", "failed", "inconclusive", "undefined"]
_ROUNDING = 1e-12


@dataclass(frozen=True)
class DemandResult:
    """One demand: a metric, or its difference from another model's, against a limit.

    Attributes:
        kind: The argument that made the demand.
        metric: The metric's key.
        at_least: Whether ``limit`` is a floor rather than a ceiling.
        limit: What the confidence bound has to clear.
        outcome: It is ``inconclusive`` when the limit lies between the bounds.
        value: The metric, or the model's less that of ``other``.
        low: The lower one-sided confidence bound.
        high: The upper one.
        other: The model that it was compared with.
        rows_to_settle: For an inconclusive outcome, roughly how many rows in all would pass, four
            times in five, a model that truly clears the limit by ``gap_to_settle``.
        reason: Why the outcome is undefined. For an inconclusive one, ``few_rows`` means that so
            few rows bear on it that more of the same would hardly help.
        gap_to_settle: See ``rows_to_settle``.
        column: With ``each``, the column of the group that was judged.
        level: That group's level, or None for the rows where the column is missing.
    """

    kind: Literal["require", "against", "baseline"]
    metric: str
    at_least: bool
    limit: float
    outcome: Outcome
    value: float = math.nan
    low: float = math.nan
    high: float = math.nan
    other: str | None = None
    rows_to_settle: int | None = None
    reason: str | None = None
    gap_to_settle: float | None = None
    column: str | None = None
    level: str | None = None

    def words(self) -> Message:
        values = vars(self) | {
            "sign": ">=" if self.at_least else "<=",
            "reason": Message(f"reason.{self.reason or 'not_computable'}"),
            "bound": self.low if self.at_least == (self.outcome != "failed") else self.high,
        }
        outcome: str = self.outcome
        if outcome == "inconclusive" and not self.rows_to_settle:
            outcome = "too_few" if self.reason else "too_close"
        elif outcome == "inconclusive" and self.kind == "baseline":
            outcome = "inconclusive_unpaired"
        unpaired = self.kind == "against" and self.column is not None
        demand = Message("gate.against_in_group" if unpaired else f"gate.{self.kind}", **values)
        if self.column is not None:
            demand = Message("groups.in_group", demand=demand, **values)
        return Message(f"gate.{outcome}", demand=demand, **values)


@dataclass(frozen=True)
class Gate:
    """The gate's decision: true only when it passed, so ``assert gate, gate`` explains itself.

    Attributes:
        passed: Every demand passed, and there is no obstacle.
        model: The model that was judged.
        part: The name of the set of rows that it was judged on.
        level: The confidence level of the bounds.
        checks: The result of each demand.
        obstacles: What stops the gate whatever the demands: any of ``untrusted``,
            ``untrusted_baseline``, ``failed_model``, ``no_skill``, ``inverted_scores`` and
            ``no_skill_at_threshold``.
        same_rows: The baseline audit judged the same rows, so a paired test would have more power.
        sample: The one sample or period that was judged, if one was named.
        drops: For each model that fell from the reference there, the finding that says why.
        lang: The language that it prints in, if the audit was given one.

    Examples:
        >>> from mlaudit import audit_scores
        >>> gate = audit_scores([0, 0, 1, 1] * 25, [1, 3, 2, 4] * 25).gate(require="roc_auc>=0.7")
        >>> bool(gate), gate.checks[0].value, gate.checks[0].outcome
        (False, 0.75, 'inconclusive')
    """

    passed: bool
    model: str
    part: str
    level: float
    checks: list[DemandResult]
    obstacles: list[str]
    same_rows: bool = False
    sample: str | None = None
    drops: list[Finding] = field(default_factory=list)
    lang: str | None = field(default=None, compare=False)

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        return "\n".join(
            message.render(self.lang or "en", keywords=True) for message in self.words()
        )

    def words(self) -> list[Message]:
        where = Message(f"gate.part_{self.part}")
        where = where if self.sample is None else Message("gate.part_sample", sample=self.sample)
        key = "gate.open" if self.passed else "gate.shut"
        return [
            Message(key, model=self.model, part=where, level=self.level * 100),
            *(Message(f"gate.{obstacle}", model=self.model) for obstacle in self.obstacles),
            *(check.words() for check in self.checks),
            *([Message("gate.same_rows")] if self.same_rows else []),
            *(drop.words("text") for drop in self.drops),
        ]


def run_gate(
    record: Record,
    model: str | None,
    require: Sequence[str],
    against: str | None,
    baseline: Record | None,
    margin: float | None,
    sample: Label | None = None,
    each: Sequence[str] = (),
) -> Gate:
    demands = [_parse(text, record) for text in require]
    _check_usage(bool(demands), against is not None, baseline is not None, margin)
    if each and sample is not None:
        raise InputError("groups.each_with_sample")
    name = _pick(record, model, against)
    samples, reference = record.samples, record.reference
    if sample is not None:
        samples = [views.named_sample(record, sample)]
        record = views.on_sample(record, samples[0])
    part = record.models[name].reported
    obstacles = ["untrusted"] if record.verdict.status == "untrusted" else []
    if baseline is not None and baseline.verdict.status == "untrusted":
        obstacles.append("untrusted_baseline")
    # A model that the gate picked for its score is held to the score corrected for that.
    picked = model is None and against is None and name == record.verdict.best
    if part and picked and record.verdict.corrected:
        part = replace(
            part, metrics=part.metrics | {record.verdict.metric: record.verdict.corrected}
        )

    def judged(view: Record, own: Part | None, old: Record | None) -> list[DemandResult]:
        assert own is not None
        found = [_require(view, own, *demand) for demand in demands]
        return (
            found if margin is None else [*found, _no_worse(view, name, own, against, old, margin)]
        )

    checks = []
    if part is None:
        obstacles.append("failed_model")
    else:
        checks = [] if each else judged(record, part, baseline)
        for column in each:
            earlier = views.on_groups(baseline, column) if baseline else {}
            for level, view in views.on_groups(record, column).items():
                if baseline and level not in earlier:
                    raise InputError("groups.not_in_baseline", column=column, level=level)
                found = judged(view, view.models[name].reported, earlier.get(level))
                checks += [replace(check, column=column, level=level) for check in found]
        # How many rows are flagged, or how their scores lie, can be judged without outcomes.
        if part.rows:
            obstacles += _lack_of_skill(record, name, part, checks)
    passed = not obstacles and all(check.outcome == "passed" for check in checks)
    same_rows = baseline is not None and baseline.run.labels_hash == record.run.labels_hash
    drops = (
        [drop_finding(samples, reference, m) for m in record.verdict.ranking] if reference else []
    )
    return Gate(
        passed,
        name,
        record.part_names[-1],
        record.run.level,
        checks,
        obstacles,
        same_rows and sample is None and not each,
        sample=None if sample is None else samples[0].name,
        drops=list(filter(None, drops)),
    )


def _require(record: Record, part: Part, asked: str, at_least: bool, limit: float) -> DemandResult:
    key = key_for_task(asked, record.task.binary)
    if key not in part.metrics:
        if record.metrics[key].descriptive and record.samples:
            raise InputError("gate.needs_sample", metric=key)
        raise InputError("gate.no_such_metric", metric=key, known=", ".join(part.metrics))
    check = DemandResult("require", key, at_least, limit, "undefined")
    if key == "ks" and _ks_is_reversed(part):
        return replace(check, reason="reversed_ks")
    return _judge(check, part.metrics[key], record)


def _lack_of_skill(record: Record, name: str, part: Part, checks: list[DemandResult]) -> list[str]:
    """Guessing can meet a demand: flagging every row has perfect recall."""
    # The folds may have shown a skill that is gone on the rows which the gate reads.
    if name not in record.verdict.skilled or part.metrics["roc_auc"].value <= 0.5:
        inverted = any(f.code == "inverted_scores" and name in f.models for f in record.findings)
        return ["no_skill", *["inverted_scores"] * (inverted and record.design.kind == "scores")]
    metrics = (record.metrics[check.metric] for check in checks)
    judges_classes = any(each.output == "predicted" and not each.descriptive for each in metrics)
    return ["no_skill_at_threshold"] if judges_classes and _classes_are_guesses(part) else []


def _classes_are_guesses(part: Part) -> bool:
    if part.label_counts:
        return part.metrics["balanced_accuracy"].value <= 0.5 + _ROUNDING
    if not (part.confusion or part.confusion_cells):  # A multiclass sample keeps no counts.
        return part.metrics["kappa"].value <= _ROUNDING
    counts = part.counts
    recalls = [hits / size for hits, size in zip(counts.tp, counts.actual, strict=True) if size]
    return len(recalls) > 1 and sum(recalls) <= 1 + _ROUNDING


def _ks_is_reversed(part: Part) -> bool:
    """Audits saved by 0.1.0 hold the widest gap on either side of the ROC curve's diagonal."""
    gaps = [tpr - fpr for fpr, tpr in zip(part.roc.x, part.roc.y, strict=True)] if part.roc else []
    above, below = max(gaps, default=0), -min(gaps, default=0)
    return below > above and part.metrics["ks"].value > (above + below) / 2


def _parse(text: str, record: Record) -> tuple[str, bool, float]:
    plain = unicodedata.normalize("NFKC", str(text)).replace("≥", ">=").replace("≤", "<=")
    found = re.fullmatch(r"([\w -]+)([<>])=?\s*([-+]?(?:\d+\.?\d*|\.\d+))(%|e-\d+|)\s*", plain)
    if not found:
        raise InputError("gate.bad_requirement", text=text)
    key, limit = found[1].strip(), float(found[3] + found[4].replace("%", "e-2"))
    if not (record.own_metric and key == record.own_metric.key):
        key = metric_key(key, record.metrics | METRICS)
    metric = record.metrics[key]
    if not metric.lowest <= limit <= metric.highest:
        raise InputError("gate.out_of_range", text=text, low=metric.lowest, high=metric.highest)
    return key, found[2] == ">", limit


def _check_usage(demands: bool, against: bool, baseline: bool, margin: float | None) -> None:
    if against and baseline:
        raise InputError("gate.both")
    if (against or baseline) != (margin is not None):
        raise InputError("gate.margin_needed" if margin is None else "gate.margin_alone")
    if margin is not None and not (isinstance(margin, Real) and 0 <= margin < math.inf):
        raise InputError("gate.bad_margin", margin=margin)
    if not demands and margin is None:
        raise InputError("gate.nothing_asked")


def _pick(record: Record, model: str | None, against: str | None) -> str:
    """The model to judge: the one named, else the best of those that it is not set against."""
    for name in (model, against):
        if name is not None and name not in record.models:
            raise InputError("audit.no_such_model", name=name, known=list(record.models))
    # A challenger that failed must stop the gate, not hand its place to the baseline.
    real = [name for name, result in record.models.items() if not result.baseline]
    ranked = record.verdict.ranking
    rivals = [*(name for name in ranked if name in real), *real]
    if set(ranked) & set(real) - {against}:  # even if the baseline leads: it is what gets saved
        rivals.insert(0, record.verdict.best)
    chosen = model or next((name for name in rivals if name != against), None)
    if chosen is None or chosen == against:
        raise InputError("gate.against_itself", name=against)
    return chosen


def _no_worse(
    record: Record, name: str, part: Part, against: str | None, old: Record | None, margin: float
) -> DemandResult:
    key = record.verdict.metric
    higher = record.metrics[key].higher_is_better
    check = DemandResult(
        "against", key, higher, 0 - margin if higher else margin, "undefined", other=against
    )
    if old is not None:
        if _measured_classes(old) != _measured_classes(record):
            raise InputError("gate.other_task", old=old.task.classes, new=record.task.classes)
        if old.run.level != record.run.level:
            raise InputError("gate.other_level", old=old.run.level, new=record.run.level)
        if (old.design.weight is None) != (record.design.weight is None):
            raise InputError("gate.other_weights")
        earlier = name if name in old.verdict.ranking else old.verdict.best
        before = old.models[earlier].reported
        assert before is not None
        if key not in before.metrics or _options(old, key) != _options(record, key):
            raise InputError("gate.other_metric", metric=key)
        check = replace(check, kind="baseline", other=earlier)
        return _judge(check, separate_difference(part.metrics[key], before.metrics[key]), record)
    wanted = {name, against}, key, record.part_names[-1]
    for found in record.comparisons:
        if ({found.a, found.b}, found.metric, found.part) == wanted:
            return _judge(check, found.difference, record, flip=found.a != name)
    return replace(check, reason="model_failed" if part.rows else part.metrics[key].reason)


def _options(record: Record, key: str) -> object:
    """What a metric's figures depend on, besides the rows."""
    metric = record.metrics[key]
    if record.own_metric and key == record.own_metric.key:
        return str(record.own_metric)  # as text, in which NaN equals NaN
    if metric.only_for == "ordered":
        return record.task.classes
    return record.costs if metric.stakes else record.task.prevalence if metric.rates else None


def _measured_classes(record: Record) -> set[Label]:
    task = record.task
    return {*task.classes} if task.positive is None else {task.positive}


def _judge(
    check: DemandResult, found: Estimate, record: Record, flip: bool = False
) -> DemandResult:
    if found.one_sided is None or math.isnan(found.value):
        return replace(check, reason=found.reason)
    value, (low, high) = found.value, found.one_sided
    if flip:
        value, low, high = 0 - value, 0 - high, 0 - low
    check = replace(check, value=value, low=low, high=high)
    above, under = low >= check.limit, high <= check.limit
    if above if check.at_least else under:
        return replace(check, outcome="passed")
    if high < check.limit or low > check.limit:
        return replace(check, outcome="failed")
    metric, room = record.metrics[check.metric], math.inf
    if check.kind == "require":
        room = metric.highest - check.limit if check.at_least else check.limit - metric.lowest
    reach, tail = max(value - low, high - value), 1 - record.run.level
    unit = unit_of(metric, max(abs(check.limit), reach))
    rows, gap = rows_needed(record.task.rows, reach, tail, room=room, unit=unit)
    if not rows and rows_needed(1, reach, tail, room=room, unit=unit).rows:
        check = replace(check, reason="few_rows")
    return replace(check, outcome="inconclusive", rows_to_settle=rows, gap_to_settle=gap)
