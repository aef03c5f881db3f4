"""The ``Audit`` class, and the functions that take a saved audit: ``load`` and ``gate``."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mlaudit.audit import storage
from mlaudit.audit.record import ModelResult, Record, Verdict
from mlaudit.audit.storage import errors_as_bad_input
from mlaudit.audit.thresholds import applied
from mlaudit.core.files import expand_user, real_path
from mlaudit.core.records import Finding, Task
from mlaudit.core.study import Study
from mlaudit.core.types import Label
from mlaudit.messages import InputError, checked_language
from mlaudit.report.outputs import AUDIT_FILE, DEFAULT_FOLDER
from mlaudit.result.tables import AuditTables, Frame

if TYPE_CHECKING:
    import polars as pl
    from matplotlib.axes import Axes

    from mlaudit.audit.gate import Gate
    from mlaudit.fitting.export import AuditedClassifier
    from mlaudit.inputs.own_columns import OwnColumns

Location = str | os.PathLike[str]


class Audit(AuditTables[Frame]):
    """The result of ``audit_models``, ``audit_scores`` or ``load``. Printed, it gives the verdict.

    Its tables are pandas frames if pandas came in, and polars frames otherwise. In them, ``low``
    and ``high`` are the ends of a confidence interval, and an undefined figure is NaN. Its words
    are in the ``lang`` that it was run or loaded with, or else in the locale's language.

    Attributes:
        record: Everything that ``audit.json`` holds, as dataclasses.

    Examples:
        >>> from mlaudit import audit_scores
        >>> audit = audit_scores([0, 0, 1, 1] * 25, {"marker": [1, 3, 2, 4] * 25})
        >>> audit.record.models["marker"].reported.metrics["roc_auc"].value
        0.75
    """

    def __init__(
        self,
        record: Record,
        *,
        study: Study | None = None,
        own_columns: Sequence[OwnColumns | None] = (),
        build_model: Callable[[str, float | None, bool], AuditedClassifier] | None = None,
        as_pandas: bool = False,
        file: Path | None = None,
        lang: str | None = None,
    ) -> None:
        super().__init__(record, study, own_columns, as_pandas, file)
        self._build_model = build_model
        self._asked_lang = lang and checked_language(lang)

    @property
    def verdict(self) -> Verdict:
        """Which model is ``best``, on which ``metric``, and how firmly.

        Its ``status`` is ``winner``, ``tie``, ``single``, ``no_skill`` or ``untrusted``.

        Examples:
            >>> from mlaudit import audit_scores
            >>> scores = {"old": [1, 3, 2, 4] * 25, "new": [1, 2, 3, 4] * 25}
            >>> verdict = audit_scores([0, 0, 1, 1] * 25, scores).verdict
            >>> verdict.status, verdict.best, verdict.metric
            ('winner', 'new', 'roc_auc')
        """
        return deepcopy(self.record.verdict)

    @property
    def findings(self) -> list[Finding]:
        """The reasons to doubt the numbers, the most severe first.

        Each has a ``code``, a ``severity``, the ``columns`` and ``models`` that it concerns, and
        its ``evidence``. Printed, it says what was found and what to do.

        Examples:
            >>> from mlaudit import audit_scores
            >>> audit = audit_scores([0, 0, 1, 1] * 25, {"marker": [4, 3, 2, 1] * 25})
            >>> [(finding.code, finding.models) for finding in audit.findings]
            [('inverted_scores', ['marker'])]
        """
        from mlaudit.report.context import ReportContext
        from mlaudit.report.text import printable

        render = ReportContext(self.record, self._lang, keywords=True).render
        return [
            replace(finding, sentences=printable(render(finding.explanation())))
            for finding in deepcopy(self.record.findings)
        ]

    @property
    def task(self) -> Task:
        """The ``classes``, the ``positive`` one, and the ``class_counts`` of all ``rows``.

        Examples:
            >>> from mlaudit import audit_scores
            >>> task = audit_scores(["no", "no", "yes"] * 20, [1, 2, 3] * 20).task
            >>> task.positive, task.class_counts
            ('yes', [40, 20])
        """
        return deepcopy(self.record.task)

    @property
    def models(self) -> dict[str, ModelResult]:
        """Each model's results, by name.

        ``parts`` holds its figures on each set of rows, and ``reported`` is the part to quote.

        Examples:
            >>> from mlaudit import audit_scores
            >>> audit = audit_scores([0, 0, 1, 1] * 25, pred={"rule": [0, 1, 1, 1] * 25})
            >>> audit.models["rule"].reported.metrics["accuracy"].value
            0.75
        """
        return dict(self.record.models)

    def best_model(self, name: str | None = None, *, refit: bool = True) -> AuditedClassifier:
        """Fit the best model on all of the table, to predict new rows. It needs ``audit_models``.

        Args:
            name: One of the audit's models. The default is the best.
            refit: False leaves out the hold-out, and so gives the very model that it judged.
                The rows of ``test=`` are never fitted on.

        Returns:
            A fitted scikit-learn classifier, with its preprocessing and its threshold.

        Examples:
            >>> from sklearn.datasets import load_iris
            >>> from mlaudit import audit_models
            >>> X, y = load_iris(return_X_y=True)
            >>> model = audit_models(X, y, models="logistic", cv=3, jobs=1).best_model()
            >>> model.predict(X[[0, 149]]).tolist()
            [0, 2]
        """
        if self._build_model is None:
            raise InputError("audit.no_model")
        name = self._checked_model(name)
        return self._build_model(name, applied(self.models[name].threshold), refit)

    def plot(
        self,
        kind: str,
        ax: Axes | None = None,
        *,
        lang: str | None = None,
        model: str | None = None,
    ) -> Axes:
        """Draw one of the report's charts with matplotlib.

        Args:
            kind: ``leaderboard``, ``folds``, ``differences``, ``roc``, ``pr``, ``confusion``,
                ``distribution``, ``calibration``, ``gains``, ``lift``, ``ks``, ``decision``,
                ``samples``, ``psi``, ``drift``, ``subgroups``, ``importance`` or
                ``learning_curve``.
            ax: Where to draw. The default is a new figure.
            lang: ``"en"`` or ``"zh"``. The default is the audit's language.
            model: The one model to draw. By default curves overlay the models, and the confusion
                matrix is the best one's.

        Returns:
            The axes that were drawn on.

        Examples:
            >>> from mlaudit import audit_scores
            >>> ax = audit_scores([0, 0, 1, 1] * 25, [1, 3, 2, 4] * 25).plot("roc", lang="en")
            >>> ax.get_xlabel()
            'False positive rate (1 − specificity)'
        """
        from mlaudit.report.charts.plot import plot

        with errors_as_bad_input(self._file):
            return plot(self.record, kind, ax=ax, lang=lang or self._lang, model=model)

    def gate(
        self,
        *,
        model: str | None = None,
        require: str | Sequence[str] | None = None,
        against: str | None = None,
        baseline: Audit[object] | Location | None = None,
        margin: float | None = None,
        sample: Label | None = None,
        each: str | Sequence[str] = (),
    ) -> Gate:
        """Decide whether a model is good enough, allowing for noise.

        Args:
            model: The model to judge. The default is the best one, apart from ``against``.
            require: Demands such as ``"recall>=0.8"``, which the confidence bound must clear.
            against: A model of this audit that it must be no worse than.
            baseline: An earlier audit, or its path. The model must be no worse than its namesake
                there or, if there is none, than the best model there.
            margin: How much worse still counts as no worse, in the verdict's metric.
            sample: The one sample or period to judge.
            each: Columns that the audit was broken down by. The demands must hold in every group.

        Returns:
            A ``Gate``, which is true if it passed, and gives its reasons when printed.

        Examples:
            >>> from mlaudit import audit_scores
            >>> audit = audit_scores([0, 0, 1, 1] * 25, [1, 3, 2, 4] * 25)
            >>> audit.gate(require="roc_auc>=0.6").passed
            True
        """
        from mlaudit.audit.gate import run_gate

        demands = [require] if isinstance(require, str) else list(require or ())
        columns = [each] if isinstance(each, str) else list(each or ())
        old = None if baseline is None else _opened(baseline)
        with errors_as_bad_input(self._file, old._file if old else None):
            decision = run_gate(
                self.record,
                model,
                demands,
                against,
                old.record if old else None,
                margin,
                sample,
                columns,
            )
        return replace(decision, lang=self._asked_lang)

    def to_dict(self) -> dict[str, Any]:
        """Give the audit as plain data.

        Returns:
            What ``audit.json`` holds, with None for an undefined figure.

        Examples:
            >>> from mlaudit import audit_scores
            >>> audit_scores([0, 0, 1, 1] * 25, [1, 3, 2, 4] * 25).to_dict()["task"]["rows"]
            100
        """
        plain: dict[str, Any] = storage.to_plain(self.record)
        return plain

    def save(self, out: Location = DEFAULT_FOLDER, lang: str | None = None) -> Path:
        """Write ``report.html``, ``report.md`` and ``audit.json``, all or none.

        Only files that mlaudit wrote are replaced, and a loaded audit replaces no other audit.

        Args:
            out: The folder, which is made if need be.
            lang: ``"en"`` or ``"zh"``. The default is the audit's language.

        Returns:
            The path of ``report.html``.

        Examples:
            >>> from mlaudit import audit_scores
            >>> audit_scores([0, 0, 1, 1] * 25, [1, 3, 2, 4] * 25).save("marker").as_posix()
            'marker/report.html'
        """
        from mlaudit.report.saving import save_report

        return save_report(self.record, expand_user(out), lang or self._lang, self._file)

    def __repr__(self) -> str:
        from mlaudit.report.text import printable
        from mlaudit.report.verdict import verdict_sentences

        with errors_as_bad_input(self._file):
            return "\n".join(map(printable, verdict_sentences(self.record, self._lang)))

    def _repr_html_(self) -> str:
        from mlaudit.report.html import render_notebook

        with errors_as_bad_input(self._file):
            return render_notebook(self.record, self._lang)

    @property
    def _lang(self) -> str:
        return checked_language(self._asked_lang)


def load(path: Location, *, lang: str | None = None) -> Audit[pl.DataFrame]:
    """Open a saved audit.

    Args:
        path: An ``audit.json``, or the folder that holds one.
        lang: ``"en"`` or ``"zh"``, whichever the audit was run in. The default follows the locale.

    Returns:
        The audit, without its rows and its fitted models, which are never saved in it.

    Examples:
        >>> import mlaudit
        >>> page = mlaudit.audit_scores([0, 0, 1, 1] * 25, {"net": [1, 3, 2, 4] * 25}).save("net")
        >>> mlaudit.load(page.parent).verdict.best
        'net'
    """
    file = expand_user(path)
    file = file / AUDIT_FILE if os.path.isdir(file) else file  # noqa: PTH112
    return Audit(storage.read_record(file), file=real_path(file), lang=lang)


def gate(
    audit: Audit[object] | Location,
    *,
    model: str | None = None,
    require: str | Sequence[str] | None = None,
    against: str | None = None,
    baseline: Audit[object] | Location | None = None,
    margin: float | None = None,
    sample: Label | None = None,
    each: str | Sequence[str] = (),
) -> Gate:
    """Decide whether a model is good enough, allowing for noise.

    Args:
        audit: An audit, or the path of a saved one.
        model: The model to judge. The default is the best one, apart from ``against``.
        require: Demands such as ``"recall>=0.8"``, which the confidence bound must clear.
        against: A model of the same audit that it must be no worse than.
        baseline: An earlier audit, or its path. The model must be no worse than its namesake
            there or, if there is none, than the best model there.
        margin: How much worse still counts as no worse, in the verdict's metric.
        sample: The one sample or period to judge.
        each: Columns that the audit was broken down by. The demands must hold in every group.

    Returns:
        A ``Gate``, which is true if it passed, and gives its reasons when printed.

    Examples:
        >>> import mlaudit
        >>> scores = {"old": [1, 3, 2, 4] * 25, "new": [1, 2, 3, 4] * 25}
        >>> audit = mlaudit.audit_scores([0, 0, 1, 1] * 25, scores)
        >>> mlaudit.gate(audit, model="new", against="old", margin=0.01).passed
        True
    """
    return _opened(audit).gate(
        model=model,
        require=require,
        against=against,
        baseline=baseline,
        margin=margin,
        sample=sample,
        each=each,
    )


def _opened(audit: Audit[object] | Location) -> Audit[object]:
    return audit if isinstance(audit, Audit) else load(audit)
