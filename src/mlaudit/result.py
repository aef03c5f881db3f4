"""The ``Audit`` that users get: the record, with tables, charts, files and the fitted model."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from copy import deepcopy
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mlaudit.audit import storage
from mlaudit.audit.record import ModelResult, Record, Verdict
from mlaudit.audit.thresholds import applied
from mlaudit.core.files import as_utf8, real_path, replace_files
from mlaudit.core.records import Finding, Task
from mlaudit.core.study import Study
from mlaudit.inputs.frames import as_frame
from mlaudit.messages import InputError, default_language
from mlaudit.report import frames
from mlaudit.report.outputs import AUDIT_FILE, REPORT_FILES, check_replaceable, same_file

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
        file: Path | None = None,
    ) -> None:
        self.record = record
        """Everything that ``audit.json`` holds, as dataclasses."""
        self._study = study
        self._file = file
        self._build_model = build_model
        self._frame = partial(as_frame, as_pandas=as_pandas)

    @property
    def verdict(self) -> Verdict:
        return deepcopy(self.record.verdict)

    @property
    def findings(self) -> list[Finding]:
        return deepcopy(self.record.findings)

    @property
    def task(self) -> Task:
        return deepcopy(self.record.task)

    @property
    def models(self) -> dict[str, ModelResult]:
        return dict(self.record.models)

    def leaderboard(self) -> Any:
        """A row for each model, best first."""
        return self._table(frames.leaderboard)

    def fold_scores(self) -> Any:
        return self._table(frames.fold_scores)

    def comparisons(self) -> Any:
        """The paired test of each two models."""
        return self._table(frames.comparisons)

    def per_class(self) -> Any:
        return self._table(frames.per_class)

    def subgroups(self) -> Any:
        return self._table(frames.subgroups)

    @property
    def predictions(self) -> Any:
        """Every model's out-of-fold and hold-out predictions."""
        return self._frame(self._predictions)

    @cached_property
    def _predictions(self) -> dict[str, Any]:
        from mlaudit.audit.predictions import prediction_columns

        return prediction_columns(self._rows(), self.record)

    def worst_errors(self, count: int = 20) -> Any:
        """The rows that the best model gets most confidently wrong."""
        from mlaudit.audit.predictions import worst_errors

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
        from mlaudit.report.charts.plot import plot

        with _blaming(self):
            return plot(self.record, kind, ax=ax, lang=lang or default_language(), model=model)

    def gate(self, **demands: Any) -> Gate:
        """``mlaudit.gate`` on this audit."""
        return gate(self, **demands)

    def to_dict(self) -> dict[str, Any]:
        """What ``audit.json`` holds."""
        plain: dict[str, Any] = storage.to_plain(self.record)
        return plain

    def save(self, out: Location = "mlaudit-report", lang: str | None = None) -> Path:
        """Write ``report.html``, ``report.md`` and ``audit.json``, and return the first's path.

        Only files that mlaudit wrote are replaced, and a loaded audit replaces no other audit.
        """
        from mlaudit.report.html import render_html
        from mlaudit.report.markdown import render_markdown

        record, lang = self.record, lang or default_language()
        folder = Path(os.path.expanduser(out))  # noqa: PTH111 (pathlib raises for an unknown user)
        with _blaming(self):
            texts = {
                "report.html": render_html(record, lang),
                "report.md": render_markdown(record, lang),
                AUDIT_FILE: storage.to_json(record),
            }
            contents = {name: as_utf8(text) for name, text in texts.items()}
        saved = folder / AUDIT_FILE
        if self._file is not None and os.path.isfile(saved):  # noqa: PTH113
            if not self._is_saved_as(saved):
                raise InputError("files.other_audit", path=str(saved))
            del contents[AUDIT_FILE]  # it may hold fields that this release does not know
        for name in contents:
            check_replaceable(folder / name, REPORT_FILES[name])
            if self._file is not None and same_file(folder / name, self._file):
                raise InputError("files.would_overwrite", path=str(folder / name))
        replace_files(
            {folder / name: partial(Path.write_bytes, data=data) for name, data in contents.items()}
        )
        return folder / "report.html"

    def __repr__(self) -> str:
        from mlaudit.report.text import printable
        from mlaudit.report.verdict import verdict_sentences

        with _blaming(self):
            return "\n".join(map(printable, verdict_sentences(self.record, default_language())))

    def _repr_html_(self) -> str:
        from mlaudit.report.html import render_notebook

        with _blaming(self):
            return render_notebook(self.record, default_language())

    def _is_saved_as(self, path: Path) -> bool:
        try:
            return load(path).to_dict() == self.to_dict()
        except InputError:
            return False

    def _table(self, columns: Callable[[Record], frames.Columns]) -> Any:
        with _blaming(self):
            return self._frame(columns(self.record))

    def _rows(self) -> Study:
        if self._study is None:
            raise InputError("audit.no_rows")
        return self._study


@contextmanager
def _blaming(*audits: Audit) -> Iterator[None]:
    """Loading cannot foresee every edit to a file, so a record that then fails is bad input."""
    try:
        yield
    except (InputError, MemoryError, ImportError):
        raise
    except Exception as error:
        if not (files := [str(audit._file) for audit in audits if audit._file]):
            raise
        raise InputError("audit.not_an_audit", path=files, cause=repr(error)) from error


def load(path: Location) -> Audit:
    """Open a saved ``audit.json``, or the folder that holds one."""
    file = Path(os.path.expanduser(path))  # noqa: PTH111
    file = file / AUDIT_FILE if os.path.isdir(file) else file  # noqa: PTH112
    return Audit(storage.read_record(file), file=real_path(file))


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

    def opened(source: Audit | Location) -> Audit:
        return source if isinstance(source, Audit) else load(source)

    demands = [require] if isinstance(require, str) else list(require or ())
    new, old = opened(audit), None if baseline is None else opened(baseline)
    with _blaming(new, *([old] if old else [])):
        return run_gate(new.record, model, demands, against, old.record if old else None, margin)
