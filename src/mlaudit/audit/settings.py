"""The choices that shape an audit's conclusions, checked before any work is done."""

from __future__ import annotations

import re
from collections.abc import Collection
from dataclasses import dataclass, field
from numbers import Real

from mlaudit.audit.own_metric import OwnFunction, own_metric, read_own_function
from mlaudit.audit.rules import Rules, parse_rules
from mlaudit.core.counts import Decisions
from mlaudit.core.formulas import METRICS, exact_match
from mlaudit.core.metric import Metric
from mlaudit.core.options import Arguments
from mlaudit.core.records import Task
from mlaudit.core.registry import Metrics
from mlaudit.messages import InputError, checked_language
from mlaudit.stats.measure import audit_keys
from mlaudit.stats.validation import (
    check_level,
    check_ordered,
    check_seed,
    check_top_k,
    for_classes,
    metric_key,
)

_USUAL_TOP_K = (2, 3, 5)
_MOST_GRADES = 20


@dataclass(frozen=True)
class Settings:
    metric: str | OwnFunction | None = None
    threshold: Rules = field(default_factory=Rules)
    level: float = 0.95
    seed: int = 0
    prevalence: float | None = None
    ordered: bool = False
    """The user gave the classes' order."""
    weighted: bool = False

    def check(self, task: Task, models: Collection[str]) -> None:
        """Refuse what only a binary task can have, and a rule for a model that is not there."""
        self.threshold.check(models)
        if task.multilabel:
            if self.threshold.costs:
                raise InputError("multilabel.costs")
        elif (count := len(task.classes)) > 2 and self.threshold:
            raise InputError("audit.threshold_multiclass", count=count)
        elif count > 2 and self.prevalence is not None:
            raise InputError("audit.prevalence_multiclass", count=count)

    def metrics(self, task: Task, answers: bool = False) -> tuple[Metrics, str | None]:
        """Those that an audit of this task reports, and the key of the one that was asked for.

        With ``answers``, predicted classes came from elsewhere, so some rows may lack one.
        """
        metrics = _multilabel_metrics() if task.multilabel else self._usual(task, answers)
        if self.metric is None:
            return metrics, None
        if isinstance(self.metric, OwnFunction):
            taken = [*metrics, *(key for key, metric in METRICS.items() if metric.descriptive)]
            asked = own_metric(self.metric, task, self.weighted, taken)
        elif (key := key_for_task(self.metric, task.binary)) in metrics:
            asked = metrics[key]
        else:
            asked = self._unusual(METRICS[key], task, metrics)
        metrics[asked.key] = asked
        return metrics, asked.key

    def _usual(self, task: Task, answers: bool) -> Metrics:
        classes, binary = len(task.classes), task.binary
        graded = self.ordered or not isinstance(task.classes[0], str)
        suited = {
            "multiclass": not binary,
            "ordered": graded and 2 < classes <= _MOST_GRADES,
            "answers": answers,
        }
        keys = audit_keys(binary) + [k for k, m in METRICS.items() if suited.get(m.only_for or "")]
        keys += [f"top_{k}_accuracy" for k in _USUAL_TOP_K if k < classes]
        metrics = Metrics({key: METRICS[key] for key in keys})
        if costs := self.threshold.costs:
            metrics["cost"] = METRICS["cost"].with_options(fp=costs[0], fn=costs[1])
        for key, metric in METRICS.items():
            if "prevalence" in metric.rates and self.prevalence is not None:
                metrics[key] = metric.with_options(prevalence=self.prevalence)
        return metrics

    def _unusual(self, metric: Metric, task: Task, usual: Metrics) -> Metric:
        if task.multilabel:
            raise InputError("stats.metric_unknown", name=metric.key, known=", ".join(usual))
        if metric.micro_of and metric.only_for == "multilabel":
            raise InputError("multilabel.metric", metric=metric.key)
        if metric.binary_only and len(task.classes) > 2:
            raise InputError("audit.metric_multiclass", metric=metric.key, count=len(task.classes))
        if metric is METRICS.get(metric.key) and metric.only_for == "options":
            raise InputError(f"audit.options_of.{metric.rates[0] if metric.rates else metric.key}")
        if metric.only_for == "ordered" and not self.ordered:
            check_ordered(metric.key, task.classes)
        check_top_k(metric, task.classes)
        return for_classes(metric, task.classes)


def _multilabel_metrics() -> Metrics:
    """As with many classes, a binary metric's key stands for its macro average."""
    macro = ("roc_auc", "average_precision", "precision", "recall", "f1", "balanced_accuracy")
    own = [k for k, m in METRICS.items() if m.micro_of or m.only_for == "multilabel"]
    metrics = Metrics({key: METRICS[key] for key in (*macro, *own, "brier", "log_loss")})
    metrics["accuracy"] = Metric("accuracy", exact_match, Decisions, needs_every_class=False)
    return metrics


def key_for_task(key: str, binary: bool) -> str:
    """With more than two classes, a metric such as ``f1`` is its macro average already."""
    metric = METRICS.get(key)
    return (
        metric.macro_of if metric and metric.macro_of and metric.binary_only and not binary else key
    )


def parse_settings(arguments: Arguments) -> Settings:
    metric, prevalence = arguments["metric"], arguments["prevalence"]
    if isinstance(metric, str) and ":" not in metric:
        deciding = [key for key, m in METRICS.items() if m.closed_form and m.can_rank]
        metric = metric_key(metric, deciding)
    elif metric is not None:
        metric = read_own_function(metric)
    if isinstance(prevalence, str) and re.fullmatch(r"\d*\.?\d+(e-\d+|%)?", prevalence):
        prevalence = float(prevalence.replace("%", "e-2"))
    if prevalence is not None and not (isinstance(prevalence, Real) and 0 < float(prevalence) < 1):
        raise InputError("audit.prevalence", value=prevalence)
    checked_language(arguments["lang"])
    level = check_level(arguments["level"])
    return Settings(
        metric,
        parse_rules(arguments["threshold"], level),
        level,
        check_seed(arguments["seed"]),
        None if prevalence is None else float(prevalence),
        ordered=arguments["labels"] is not None,
        weighted=arguments["weight"] is not None,
    )
