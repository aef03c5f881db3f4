"""The public face of a finished audit: ``Audit``, ``load`` and ``gate``."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, TypeVar, cast

from mlaudit.audit import storage
from mlaudit.audit.multilabel import label_by_label
from mlaudit.audit.record import ModelResult, Part, Record, Verdict
from mlaudit.audit.storage import errors_as_bad_input
from mlaudit.audit.thresholds import applied
from mlaudit.core.files import expand_user, real_path
from mlaudit.core.records import Finding, Task
from mlaudit.core.study import Study
from mlaudit.core.types import Label
from mlaudit.inputs.frames import as_frame
from mlaudit.messages import InputError, checked_language
from mlaudit.report import frames
from mlaudit.report.outputs import AUDIT_FILE, DEFAULT_FOLDER

if TYPE_CHECKING:
    import polars as pl
    import typing_extensions  # A type variable takes a default only from Python 3.13.
    from matplotlib.axes import Axes

    from mlaudit.audit.gate import Gate
    from mlaudit.fitting.export import AuditedClassifier
    from mlaudit.inputs.own_columns import OwnColumns

    Frame = typing_extensions.TypeVar("Frame", covariant=True, default=pl.DataFrame)
else:
    Frame = TypeVar("Frame", covariant=True)

Location = str | os.PathLike[str]


class Audit(Generic[Frame]):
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
        self.record = record
        self._study = study
        self._own_columns = own_columns
        self._build_model = build_model
        self._as_pandas = as_pandas
        self._file = file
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

    def leaderboard(self) -> Frame:
        """Rank the models on the verdict's metric.

        Returns:
            A row for each model, the best first and failed ones last: ``model``, ``status``,
            ``tied``, the ``part`` and ``metric`` that ranked them, ``value``, ``low`` and ``high``.
            Then come ``holdout``, ``holdout_low`` and ``holdout_high`` if other rows checked the
            ranking, and a column for every metric.

        Examples:
            >>> from mlaudit import audit_scores
            >>> scores = {"old": [1, 3, 2, 4] * 25, "new": [1, 2, 3, 4] * 25}
            >>> audit_scores([0, 0, 1, 1] * 25, scores).leaderboard()["model", "value"].rows()
            [('new', 1.0), ('old', 0.75)]
        """
        return self._table(frames.leaderboard)

    def fold_scores(self) -> Frame:
        """List every score in every fold of the cross-validation.

        Returns:
            The columns ``model``, ``repeat``, ``fold``, ``metric`` and ``value``. Repeats and folds
            count from 1. An audit without folds has no rows here.

        Examples:
            >>> from mlaudit import audit_scores
            >>> audit = audit_scores([0, 0, 1, 1] * 20, [1, 3, 2, 4] * 20, fold=[1] * 40 + [2] * 40)
            >>> audit.fold_scores().filter(metric="roc_auc")["fold", "value"].rows()
            [(1, 0.75), (2, 0.75)]
        """
        return self._table(frames.fold_scores)

    def comparisons(self) -> Frame:
        """Compare each two models by a paired test on the verdict's metric.

        Returns:
            A row for each pair and set of rows: the models ``a`` and ``b``, ``part``, ``metric``,
            ``difference`` (``a`` less ``b``), ``low``, ``high``, ``p_value`` and ``method``.

        Examples:
            >>> from mlaudit import audit_scores
            >>> scores = {"old": [1, 3, 2, 4] * 25, "new": [1, 2, 3, 4] * 25}
            >>> pairs = audit_scores([0, 0, 1, 1] * 25, scores).comparisons()
            >>> pairs["a", "b", "difference"].rows()
            [('new', 'old', 0.25)]
        """
        return self._table(frames.comparisons)

    def per_class(self) -> Frame:
        """Measure each class against the rest, in a task with more than two classes.

        Returns:
            The columns ``model``, ``class``, ``support`` (the class's rows), ``metric``, ``value``,
            ``low``, ``high`` and ``method``. A binary task has no rows here.

        Examples:
            >>> from mlaudit import audit_scores
            >>> audit = audit_scores(["a", "b", "c"] * 20, pred=["a", "b", "b"] * 20)
            >>> audit.per_class().filter(metric="recall")["class", "value"].rows()
            [('a', 1.0), ('b', 1.0), ('c', 0.0)]
        """
        return self._table(frames.per_class)

    def subgroups(self, model: str | None = None) -> Frame:
        """Measure a model in each group of the columns given as ``by``.

        Args:
            model: One of the audit's models. The default is the best.

        Returns:
            A row for each group and metric: ``model``, ``column``, ``level``, ``rows``, ``small``
            (too few rows to test), ``metric``, ``value``, ``low`` and ``high``. A tested metric
            adds its ``gap`` to the other groups, with ``gap_low``, ``gap_high`` and ``p_value``,
            which allow for the number of tests. It also has its ``ratio`` to the highest group's,
            with ``ratio_low`` and ``ratio_high``.

        Examples:
            >>> from mlaudit import audit_scores
            >>> site = ["north"] * 60 + ["south"] * 60
            >>> scores = [1, 2, 3, 4] * 15 + [1, 3, 2, 4] * 15
            >>> audit = audit_scores([0, 0, 1, 1] * 30, scores, by={"site": site})
            >>> audit.subgroups().filter(metric="roc_auc")["level", "value"].rows()
            [('north', 1.0), ('south', 0.75)]
        """
        return self._table(partial(frames.subgroups, model=self._working(model)))

    def slices(self) -> Frame:
        """List the rows on which the best model fails, as rules, the clearest first.

        Returns:
            The ``rule``, its ``columns`` and its number of ``rows``. Then come a ``metric`` with
            its ``value``, ``low`` and ``high`` in the slice and its value in the ``rest``, all from
            rows that had no part in the search. Given scores need ``diagnose=True``.

        Examples:
            >>> import numpy as np, polars as pl
            >>> from mlaudit import audit_scores
            >>> y, noise = np.arange(2000) % 2, np.random.default_rng(0).normal(size=2000)
            >>> site = np.repeat(["north", "south", "east", "west"], 500)
            >>> score = noise + 2 * (y - 0.5) * (site != "south")
            >>> table = pl.DataFrame({"y": y, "site": site, "score": score})
            >>> audit_scores(table, "y", score="score", diagnose=True).slices()["rule"].to_list()
            ['site = south']
        """
        return self._table(frames.slices)

    def samples(self) -> Frame:
        """Measure every model in each sample or period, and against the reference.

        Returns:
            A row for each model, sample and metric: ``model``, ``sample``, the ``rows`` behind the
            figure, ``metric``, ``value``, ``low`` and ``high``. Then come its ``change`` from the
            reference, ``change_low``, ``change_high`` and that one test's ``p_value``.

        Examples:
            >>> from mlaudit import audit_scores
            >>> year = ["old"] * 60 + ["new"] * 60
            >>> scores = [1, 2, 3, 4] * 15 + [1, 3, 2, 4] * 15
            >>> audit = audit_scores([0, 0, 1, 1] * 30, scores, sample=year)
            >>> audit.samples().filter(metric="roc_auc", sample="new")["value", "change"].rows()
            [(0.75, -0.25)]
        """
        return self._table(frames.samples)

    def bands(self) -> Frame:
        """Cut the scores into ten bands of equal size in the reference, the riskiest first.

        Returns:
            A row for each model, sample and band: ``model``, ``sample``, ``band`` (from 1), its
            ``lowest`` and ``highest`` score, ``rows``, ``positives`` and their ``rate``. Then come
            the shares ``cumulative_positives`` and ``cumulative_negatives``, their gap ``ks``, and
            ``lift``, which is the band's rate over the sample's.

        Examples:
            >>> from mlaudit import audit_scores
            >>> audit = audit_scores([1, 1, 0, 0] * 25, low_score=[500, 550, 600, 650] * 25)
            >>> audit.bands()["band", "highest", "rate"].head(1).rows()
            [(1, 500.0, 1.0)]
        """
        from mlaudit.audit.bands import with_bands

        if not self.record.task.binary or self.record.bands or self.record.samples:
            return self._table(frames.bands)
        return self._frame(frames.bands(with_bands(self.record, self._rows())))

    def drift(self) -> Frame:
        """Rank the other columns by how far they moved. It needs ``diagnose`` or ``fitted``.

        Returns:
            A row for each sample and column, the largest first: ``sample``, ``column``, its ``psi``
            against the reference, and that one test's ``p_value``.

        Examples:
            >>> import polars as pl
            >>> from mlaudit import audit_scores
            >>> table = pl.DataFrame({"y": [0, 1] * 50, "score": [0.2, 0.8] * 50})
            >>> table = table.with_columns(year=pl.row_index() // 50, age=pl.row_index() // 10)
            >>> audit = audit_scores(table, "y", score="score", sample="year", diagnose=True)
            >>> audit.drift()["column"].to_list()
            ['age']
        """
        return self._table(frames.drift)

    def importance(self) -> Frame:
        """List how much worse the best model scores with each column shuffled.

        Returns:
            The columns ``model``, ``column``, ``metric``, ``value``, ``low`` and ``high``, the
            largest first. An audit that was run without ``importance=True`` has no rows here.

        Examples:
            >>> from sklearn.datasets import load_iris
            >>> from mlaudit import audit_models
            >>> X, y = load_iris(return_X_y=True)
            >>> len(audit_models(X, y, models="logistic", cv=3, importance=True).importance())
            4
        """
        return self._table(frames.importance)

    def confusion_matrix(self, model: str | None = None) -> Frame:
        """Count a model's predictions by true class, on the rows that are quoted.

        Args:
            model: One of the audit's models. The default is the best.

        Returns:
            A column for each predicted class, and a row for each true one. pandas has the true
            classes as its index, and polars as a first column, ``truth``. If some rows got no
            valid answer, a last column, ``unanswered``, counts them. A multilabel task has a row
            for each ``label``, with its ``tn``, ``fp``, ``fn`` and ``tp``.

        Examples:
            >>> from mlaudit import audit_scores
            >>> audit_scores([0, 0, 1, 1] * 25, pred=[0, 1, 1, 1] * 25).confusion_matrix().rows()
            [(0, 25, 25), (1, 0, 50)]
        """
        classes = self.record.task.classes
        table = self._frame(frames.confusion_matrix(classes, self._quoted(model)))
        if not self._as_pandas or self.record.task.multilabel:
            return table
        counts = cast(Any, table).iloc[:, 1:]
        named = counts.set_axis([*classes, *counts.columns[len(classes) :]], axis="columns")
        return cast(Frame, named.set_axis(classes).rename_axis("truth"))

    def metrics(self, model: str | None = None) -> dict[str, float]:
        """Give a model's quoted figures as plain floats, ready for ``mlflow.log_metrics``.

        Args:
            model: One of the audit's models. The default is the best.

        Returns:
            Each metric that is defined, under its key, with the ends of its interval under
            ``KEY_low`` and ``KEY_high``.

        Examples:
            >>> from mlaudit import audit_scores
            >>> audit_scores([0, 0, 1, 1] * 25, [1, 3, 2, 4] * 25).metrics()["roc_auc"]
            0.75
        """
        return frames.flat_metrics(self._quoted(model))

    @property
    def predictions(self) -> Frame:
        """Every model's out-of-fold and hold-out predictions. A loaded audit has none.

        Returns:
            The columns ``row`` (from 0), ``part`` and ``truth``, and each model's ``NAME_pred``,
            ``NAME_score`` and ``NAME_proba``, as far as it gives them. An audit that has them adds
            ``fold`` (from 1; 0 in the hold-out), ``repeat``, ``weight`` and ``group``.

        Examples:
            >>> from mlaudit import audit_scores
            >>> audit = audit_scores([0, 1] * 20, {"net": [0.2, 0.9] * 20})
            >>> audit.predictions["row", "truth", "net_pred"].head(2).rows()
            [(0, 0, 0), (1, 1, 1)]
        """
        return self._frame(self._predictions)

    def worst_errors(self, count: int = 20) -> Frame:
        """List the rows that the best model gets most confidently wrong.

        Args:
            count: The most rows to list.

        Returns:
            The columns of ``predictions`` that describe a row, then the ``predicted`` class, its
            ``score``, and the ``margin`` by which the model missed, the largest first. After them
            come the table's own columns, less the true classes and the predictions. One that is
            named like any of ours gets ``_input`` added to its name.

        Examples:
            >>> from mlaudit import audit_scores
            >>> audit = audit_scores([0, 1] * 20, [0.95, 0.4] + [0.2, 0.9] * 19)
            >>> audit.worst_errors(2)["row", "truth", "score"].rows()
            [(0, 0, 0.95), (1, 1, 0.4)]
        """
        from mlaudit.audit.predictions import with_own_columns, worst_errors

        errors = label_by_label(worst_errors, self._rows(), self.record, count)
        return self._frame(with_own_columns(errors, self.record, self._own_columns))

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
        name = self._working(name)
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

    @cached_property
    def _predictions(self) -> Mapping[str, object]:
        from mlaudit.audit.predictions import prediction_columns

        return label_by_label(prediction_columns, self._rows(), self.record)

    def _working(self, name: str | None) -> str:
        verdict = self.record.verdict
        if name and name not in verdict.ranking:
            raise InputError("audit.no_such_model", name=name, known=verdict.ranking)
        return name or verdict.best

    def _quoted(self, model: str | None) -> Part:
        part = self.record.models[self._working(model)].reported
        assert part is not None
        return part

    def _frame(self, columns: Mapping[str, object]) -> Frame:
        return cast(Frame, as_frame(columns, self._as_pandas))

    def _table(self, columns: Callable[[Record], frames.Columns]) -> Frame:
        with errors_as_bad_input(self._file):
            return self._frame(columns(self.record))

    def _rows(self) -> Study:
        if self._study is None:
            raise InputError("audit.no_rows")
        return self._study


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
