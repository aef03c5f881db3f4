"""The choices that shape an audit's conclusions, checked before any work is done."""

from __future__ import annotations

from dataclasses import dataclass

from mlaudit.core.formulas import METRICS
from mlaudit.core.options import Arguments
from mlaudit.core.records import Task
from mlaudit.messages import InputError
from mlaudit.stats.measure import audit_keys
from mlaudit.stats.thresholds import Rule, parse_rule
from mlaudit.stats.validation import check_level, check_seed, metric_key


@dataclass(frozen=True)
class Settings:
    metric: str | None = None
    threshold: Rule | None = None
    level: float = 0.95
    seed: int = 0

    def check(self, task: Task) -> None:
        """Refuse what only a binary task can have."""
        if len(task.classes) == 2:
            return
        if self.threshold is not None:
            raise InputError("audit.threshold_multiclass", count=len(task.classes))
        if self.metric and METRICS[self.metric].binary_only and not METRICS[self.metric].macro_of:
            raise InputError("audit.metric_multiclass", metric=self.metric, count=len(task.classes))


def parse_settings(arguments: Arguments) -> Settings:
    metric, threshold = arguments["metric"], arguments["threshold"]
    threshold = threshold[0] if isinstance(threshold, list) else threshold
    deciding = [key for key in audit_keys(binary=True) if METRICS[key].can_rank]
    level = check_level(arguments["level"])
    return Settings(
        None if metric is None else metric_key(metric, deciding),
        None if threshold is None else parse_rule(threshold, level),
        level,
        check_seed(arguments["seed"]),
    )
