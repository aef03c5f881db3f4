"""The methods of an ``Audit`` that give its figures and rows as tables."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, TypeVar, cast

from mlaudit.audit.multilabel import label_by_label
from mlaudit.audit.record import Part, Record
from mlaudit.audit.storage import errors_as_bad_input
from mlaudit.core.study import Study
from mlaudit.inputs.frames import as_frame
from mlaudit.messages import InputError
from mlaudit.report import frames

if TYPE_CHECKING:
    import polars as pl
    import typing_extensions  # A type variable takes a default only from Python 3.13.

    from mlaudit.inputs.own_columns import OwnColumns

    Frame = typing_extensions.TypeVar("Frame", covariant=True, default=pl.DataFrame)
else:
    Frame = TypeVar("Frame", covariant=True)


class AuditTables(Generic[Frame]):
    """Each table is a pandas frame if pandas came in, and a polars frame otherwise."""

    def __init__(
        self,
        record: Record,
        study: Study | None,
        own_columns: Sequence[OwnColumns | None],
        as_pandas: bool,
        file: Path | None,
    ) -> None:
        self.record = record
        self._study = study
        self._own_columns = own_columns
        self._as_pandas = as_pandas
        self._file = file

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
        return self._table(partial(frames.subgroups, model=self._checked_model(model)))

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
        return self._frame(frames.bands(with_bands(self.record, self._study_with_rows())))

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
        table = self._frame(frames.confusion_matrix(classes, self._reported(model)))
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
        return frames.flat_metrics(self._reported(model))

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

        errors = label_by_label(worst_errors, self._study_with_rows(), self.record, count)
        return self._frame(with_own_columns(errors, self.record, self._own_columns))

    @cached_property
    def _predictions(self) -> Mapping[str, object]:
        from mlaudit.audit.predictions import prediction_columns

        return label_by_label(prediction_columns, self._study_with_rows(), self.record)

    def _checked_model(self, name: str | None) -> str:
        """The model that was named, which must have results. The default is the best."""
        verdict = self.record.verdict
        if name and name not in verdict.ranking:
            raise InputError("audit.no_such_model", name=name, known=verdict.ranking)
        return name or verdict.best

    def _reported(self, model: str | None) -> Part:
        part = self.record.models[self._checked_model(model)].reported
        assert part is not None
        return part

    def _frame(self, columns: Mapping[str, object]) -> Frame:
        return cast(Frame, as_frame(columns, self._as_pandas))

    def _table(self, columns: Callable[[Record], frames.Columns]) -> Frame:
        with errors_as_bad_input(self._file):
            return self._frame(columns(self.record))

    def _study_with_rows(self) -> Study:
        if self._study is None:
            raise InputError("audit.no_rows")
        return self._study
