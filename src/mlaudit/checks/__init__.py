"""Findings: reasons to doubt the numbers of an audit, and what it did that the reader should know.

Each check is a function in one of the modules below, marked by a decorator of ``context.py``.
"""

from __future__ import annotations

from importlib import import_module

from mlaudit.checks.context import CHECKS, CheckContext
from mlaudit.core.records import Finding

# In the order in which findings of one severity are listed. The checks of a table and of its fits
# need scikit-learn, so their modules load only in an audit that fitted models.
_MODULES = (
    *("trained", "identifiers", "duplicates", "synthetic", "entities", "leaks", "drift"),
    *("reading", "splits", "fits", "samples", "multilabel", "results", "thresholds", "subgroups"),
)
_WITHOUT_TRAINING = ("reading", "samples", "multilabel", "results", "thresholds", "subgroups")
_SEVERITIES = ("blocking", "warning", "note")


def run_checks(context: CheckContext) -> list[Finding]:
    """Every finding, the most severe first."""
    names = _MODULES if context.training else _WITHOUT_TRAINING
    modules = [import_module(f"{__name__}.{name}").__name__ for name in names]
    checks = [each for module in modules for each in CHECKS if each.__module__ == module]
    task = context.study.task
    findings = [finding for each in checks if CHECKS[each](task) for finding in each(context)]
    return sorted(findings, key=lambda finding: _SEVERITIES.index(finding.severity))
