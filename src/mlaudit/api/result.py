"""The ``Audit`` that users get: the record, with tables, charts, files and the fitted model."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mlaudit.api.files import REPORT_FILES, as_utf8, replace_files
from mlaudit.api.frames import as_frame
from mlaudit.audit import storage
from mlaudit.audit.operating import applied
from mlaudit.audit.record import ModelResult, Record, Verdict
from mlaudit.core.records import Finding, Task
from mlaudit.core.study import Study
from mlaudit.messages import InputError, default_language
from mlaudit.report import frames

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from mlaudit.audit.gate import Gate

Location = str | os.PathLike[str]


class Audit:
    """The result of ``audit_models``, ``audit_scores`` or ``load``.

    Tables are pandas frames if pandas came in, and polars frames otherwise. ``lang`` is ``"en"`` or
    ``"zh"``, and follows the locale by default.
    """

    def __init__(
        self,
        record: Record,
        *,
        study: Study | None = None,
        build_model: Callable[[str, float | None], Any] | None = None,
        as_pandas: bool = False,
    ) -> None:
        self.record = record
        """Everything that ``audit.json`` holds, as dataclasses."""
        self._study = study
        self._build_model = build_model
        self._frame = partial(as_frame, as_pandas=as_pandas)

    @property
    def verdict(self) -> Verdict:
        return self.record.verdict

    @property
    def findings(self) -> list[Finding]:
        return self.record.findings

    @property
    def task(self) -> Task:
        return self.record.task

    @property
    def models(self) -> dict[str, ModelResult]:
        return self.record.models

    def leaderboard(self) -> Any:
        """A row for each model, best first."""
        return self._frame(frames.leaderboard(self.record))

    def fold_scores(self) -> Any:
        return self._frame(frames.fold_scores(self.record))

    def comparisons(self) -> Any:
        """The paired test of each two models."""
        return self._frame(frames.comparisons(self.record))

    def per_class(self) -> Any:
        return self._frame(frames.per_class(self.record))

    def subgroups(self) -> Any:
        return self._frame(frames.subgroups(self.record))

    @cached_property
    def predictions(self) -> Any:
        """Every model's out-of-fold and hold-out predictions."""
        from mlaudit.api.rows import prediction_columns

        return self._frame(prediction_columns(self._rows(), self.record))

    def worst_errors(self, count: int = 20) -> Any:
        """The rows that the best model gets most confidently wrong."""
        from mlaudit.api.rows import worst_errors

        return self._frame(worst_errors(self._rows(), self.record, count))

    def best_model(self, name: str | None = None) -> Any:
        """The best model, or the one named, as a fitted scikit-learn classifier.

        It is the model that the hold-out judged, with its preprocessing and its threshold.
        """
        name = name or self.verdict.best
        if self._build_model is None:
            raise InputError("audit.no_model")
        if name not in self.verdict.ranking:
            raise InputError("audit.no_such_model", name=name, known=self.verdict.ranking)
        return self._build_model(name, applied(self.models[name].threshold))

    def plot(
        self,
        kind: str,
        ax: Axes | None = None,
        *,
        lang: str | None = None,
        model: str | None = None,
    ) -> Axes:
        """Draw one of the report's charts, such as ``"roc"``, and return its axes."""
        from mlaudit.report.charts import plot

        return plot(self.record, kind, ax=ax, lang=lang or default_language(), model=model)

    def gate(self, **demands: Any) -> Gate:
        """``mlaudit.gate`` on this audit."""
        return gate(self, **demands)

    def to_dict(self) -> dict[str, Any]:
        """What ``audit.json`` holds."""
        plain: dict[str, Any] = storage.to_plain(self.record)
        return plain

    def save(self, out: Location = "mlaudit-report", lang: str | None = None) -> Path:
        """Write ``report.html``, ``report.md`` and ``audit.json``, and return the first's path."""
        from mlaudit.report.html import render_html
        from mlaudit.report.markdown import render_markdown

        record, lang = self.record, lang or default_language()
        texts = render_html(record, lang), render_markdown(record, lang), storage.to_json(record)
        replace_files(
            {
                Path(out, name): partial(Path.write_bytes, data=as_utf8(text))
                for name, text in zip(REPORT_FILES, texts, strict=True)
            }
        )
        return Path(out, REPORT_FILES[0])

    def __repr__(self) -> str:
        from mlaudit.report.terminal import printable
        from mlaudit.report.verdict import verdict_sentences

        return "\n".join(map(printable, verdict_sentences(self.record, default_language())))

    def _repr_html_(self) -> str:
        from mlaudit.report.html import render_notebook

        return render_notebook(self.record, default_language())

    def _rows(self) -> Study:
        if self._study is None:
            raise InputError("audit.no_rows")
        return self._study


def load(path: Location) -> Audit:
    """Open a saved ``audit.json``, or the folder that holds one."""
    file = Path(path)
    return Audit(storage.read_record(file / REPORT_FILES[-1] if file.is_dir() else file))


def gate(
    audit: Audit | Location,
    *,
    model: str | None = None,
    require: str | Sequence[str] | None = None,
    against: str | None = None,
    baseline: Audit | Location | None = None,
    margin: float | None = None,
) -> Gate:
    """Decide whether a model is good enough, allowing for noise. The result is true if it is.

    Args:
        audit: An audit, or the path of a saved one.
        model: The model to judge. The default is the best one, apart from ``against``.
        require: Demands such as ``"recall>=0.8"``.
        against: A model of the same audit that it must be no worse than.
        baseline: An earlier audit. The model must be no worse than its namesake there or, if
            there is none, than the best model there.
        margin: How much worse still counts as no worse, in the verdict's metric.
    """
    from mlaudit.audit.gate import run_gate

    def record(source: Audit | Location) -> Record:
        return (source if isinstance(source, Audit) else load(source)).record

    demands = [require] if isinstance(require, str) else require or ()
    old = None if baseline is None else record(baseline)
    return run_gate(record(audit), model, demands, against, old, margin)
