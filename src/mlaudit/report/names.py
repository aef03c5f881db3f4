"""What charts and tables call models and classes: short enough to fit, and never two alike."""

from __future__ import annotations

from mlaudit.report import text
from mlaudit.report.context import ReportContext


def model(report: ReportContext, name: str, most: int = text.LONGEST_NAME) -> str:
    short = text.short_names(map(report.model_name, report.record.models), most)
    return short[report.model_name(name)]


def classes(report: ReportContext) -> list[str]:
    return text.shorten_all(map(str, report.record.task.classes))
