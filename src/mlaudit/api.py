"""The two audits. Each step takes the options that it needs from their arguments, by name."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, cast

from mlaudit.audit.evaluate import evaluate, has_answers
from mlaudit.audit.options import chosen_options
from mlaudit.audit.settings import parse_settings
from mlaudit.core.options import naming_our_keywords, options_for
from mlaudit.execution.cluster.connect import connect
from mlaudit.execution.cluster.partitions import is_dask
from mlaudit.inputs import own_columns
from mlaudit.inputs.frames import has_columns, is_frame, is_pandas
from mlaudit.inputs.multilabel import is_multilabel, read_multilabel
from mlaudit.inputs.predictions import read_predictions
from mlaudit.result import Audit

if TYPE_CHECKING:
    import pandas as pd
    import polars as pl
    from distributed import Client

    from mlaudit.core.types import Label
    from mlaudit.execution.options import RunOptions
    from mlaudit.execution.workers import Worker
    from mlaudit.fitting.choices import Choice
    from mlaudit.inputs.types import Column, Columns, Data, Folds, Models

    Thresholds = float | str | Sequence[float | str] | Mapping[str, float | str]


@naming_our_keywords
def audit_models(
    data: Data,
    target: Column,
    *,
    models: Models | None = None,
    positive: Label | None = None,
    labels: Sequence[Label] | Column | None = None,
    metric: str | Callable[..., object] | None = None,
    threshold: Thresholds | None = None,
    prevalence: float | None = None,
    cv: Folds | None = None,
    repeats: int = 1,
    test_size: float = 0.3,
    test: Data | tuple[Data, Column] | None = None,
    groups: Column | None = None,
    group_pattern: str | None = None,
    time: Column | None = None,
    weight: Column | None = None,
    by: Columns = (),
    drop: str | Sequence[str] = (),
    allow: str | Sequence[str] = (),
    importance: bool = False,
    learning_curve: bool = False,
    level: float = 0.95,
    seed: int = 0,
    jobs: int | None = None,
    fit_timeout: float | None = None,
    cache: bool = False,
    scheduler: str | None = None,
    client: Client | None = None,
    encoding: str | None = None,
    delimiter: str | None = None,
    sheet: str | int | None = None,
    no_header: bool = False,
    lang: str | None = None,
    progress: Callable[[int, int], object] | None = None,
) -> Audit[pl.DataFrame | pd.DataFrame]:
    """Cross-validate models on the same folds, rank them there, and score them on a hold-out.

    Args:
        data: A file's path, a pandas or polars frame, an array or a sparse matrix.
        target: The column of true classes. Like ``groups``, ``time``, ``weight`` and ``by``, it
            is a column's name or the values themselves.
        models: Estimators, built-in names or ``"module:attr"`` strings: one, a list, or a dict by
            name. The default is baseline, logistic, splines, forest, boosting and blend.
        positive: The positive class of a binary task, where it is not evident.
        labels: The classes in order, for the confusion matrix and for ordinal metrics.
        metric: What ranks the models: a key, a function of the true and the predicted classes, or
            a ``make_scorer`` scorer. By default it is chosen to suit the task.
        threshold: A number, or a rule such as ``"recall>=0.9"``, or a dict of them by model. By
            default ``predict`` decides.
        prevalence: Also give PPV and NPV where this share of cases is positive.
        cv: A number of folds, a scikit-learn splitter, or pairs of row indexes. The default is
            10 folds, or fewer when the table is long or a class has too few rows.
        repeats: How many times to cross-validate, each time on other folds.
        test_size: The share of rows to hold out; 0 for none.
        test: A second table, or ``(X, y)``, to serve as the hold-out.
        groups: Rows of one group stay on one side of every split.
        group_pattern: A regular expression that takes the group from part of a value.
        time: Hold out the latest rows, and train each fold only on earlier ones.
        weight: Sampling weights, for fitting and for every metric.
        by: Columns to break the results down by. ``"A+B"``, or a tuple in the list, crosses two.
        drop: Columns that no model may see.
        allow: Columns and models that you vouch for, though a check suspects them.
        importance: Measure how much the best model relies on each column.
        learning_curve: Find out whether more rows would help the best model.
        level: The intervals' confidence level.
        seed: For the splits, and for estimators that have no seed of their own.
        jobs: How many fits run at once. The default is one for each core; -2 is all but one.
        fit_timeout: Seconds after which a fit counts as failed. The default is an hour.
        cache: Keep finished fits on disk, and reuse them.
        scheduler: A Dask scheduler's address, to run the fits there.
        client: A Dask client, likewise.
        encoding: A text file's encoding, where it is not evident.
        delimiter: The character between a text file's cells, where it is not evident.
        sheet: A workbook's sheet.
        no_header: The file has no header row; its columns are named 1, 2, 3...
        lang: ``"en"`` or ``"zh"``, for the audit's words. The default follows the locale.
        progress: Called with the number of fits done and their total.

    Returns:
        The audit, with each row's predictions and the means to fit the best model.

    Raises:
        InputError: The input cannot be audited. The message says where, and what to do.

    Examples:
        >>> from sklearn.datasets import load_iris
        >>> X, y = load_iris(return_X_y=True)
        >>> audit_models(X, y, models="logistic").verdict.best
        'logistic'

    References:
        Nadeau and Bengio (2003), "Inference for the generalization error", Machine Learning 52,
        for the intervals across folds. Bayle et al. (2020), "Cross-validation confidence intervals
        for test error", NeurIPS 33, for the tests.
    """
    arguments = dict(locals())
    from mlaudit.execution.options import RunOptions
    from mlaudit.execution.workers import head_start

    running = RunOptions(**options_for(RunOptions, arguments))
    local = scheduler is None and client is None
    # The default models are sure to have work for a second process.
    with head_start(models is None and local and running.cores > 1) as worker:
        return _audit_models(arguments, running, worker)


def _audit_models(
    arguments: dict[str, Any], running: RunOptions, worker: Worker | None
) -> Audit[pl.DataFrame | pd.DataFrame]:
    # These load scikit-learn, which an audit of scores does without.
    from mlaudit.audit.fit_summary import with_fit_summaries
    from mlaudit.audit.importance import check_importance, measure_importance
    from mlaudit.audit.learning_curve import measure_learning_curve
    from mlaudit.checks.context import Training
    from mlaudit.checks.repairs import repair
    from mlaudit.execution.cluster.workers import remote_workers
    from mlaudit.execution.cross_validation import cross_validate
    from mlaudit.execution.runner import Runner
    from mlaudit.fitting.choices import choose, default_choices
    from mlaudit.fitting.export import fit_final
    from mlaudit.inputs.features import read_features
    from mlaudit.resampling.splits import SplitOptions, make_splits

    settings = parse_settings(arguments)
    seed = settings.seed
    splitting = SplitOptions(**options_for(SplitOptions, arguments | {"seed": seed}))
    chosen = choose(arguments["models"], seed)
    reading = arguments | {"amounts": settings.threshold.amounts}
    study, features = read_features(reading, chosen, splitting.custom)
    if arguments["models"] is None:
        chosen = default_choices(len(study.task.classes))
    settings.check(study.task, chosen)
    metrics, asked = settings.metrics(study.task)
    if arguments["importance"]:
        check_importance(features)
    with (
        connect(arguments["scheduler"], arguments["client"]) as cluster,
        remote_workers(cluster) as remote,
        Runner(running, remote, worker) as runner,
    ):
        study, features, repairs = repair(study, features, splitting)
        given, typed = features.given, features.typed
        splits = make_splits(given.strata(), sorted(given.classes), splitting, given.user_folds)
        results = cross_validate(chosen, given, typed, splits, runner, seed)
        training = Training(
            features=features,
            repairs=repairs,
            options=splitting,
            chosen=chosen,
            results=results,
        )
        study = results.study(study, features.rows, typed, running.cores)
        study = replace(study, options=_recorded_options(arguments, chosen))
        record = with_fit_summaries(evaluate(study, settings, metrics, asked, training), training)
        if arguments["importance"]:
            record = replace(record, importance=measure_importance(record, training, metrics))
        if arguments["learning_curve"]:
            curve = measure_learning_curve(record, training, runner, metrics)
            record = replace(record, learning_curve=curve)
    build = partial(fit_final, results.models, splits.training)
    as_pandas = is_pandas(arguments["data"], arguments["target"])
    return Audit(
        record,
        study=study,
        own_columns=features.own_columns,
        build_model=build,
        as_pandas=as_pandas,
        lang=arguments["lang"],
    )


def _recorded_options(arguments: dict[str, Any], chosen: Mapping[str, Choice]) -> dict[str, Any]:
    """Where the models came as objects, a report cannot otherwise tell which are built in."""
    options = chosen_options(audit_models, arguments)
    built_in = [name for name, choice in chosen.items() if name == choice.built_in]
    if built_in and "models" in options.get("objects", ()):
        options["built_in"] = built_in
    return options


@naming_our_keywords
def audit_scores(
    data: Data | Column,
    predictions: Columns | None = None,
    /,
    *,
    label: Column | Sequence[str] | None = None,
    multilabel: bool = False,
    score: Columns | None = None,
    low_score: Columns | None = None,
    pred: Columns | None = None,
    proba: Columns | None = None,
    confidence: Columns | None = None,
    fitted: Any = None,
    labels: Sequence[Label] | Column | None = None,
    join: Data | Sequence[Data] | Mapping[str, Data] | None = None,
    id: Column | Sequence[str] | None = None,
    fold: Column | None = None,
    repeat: Column | None = None,
    count: Column | None = None,
    missing: Literal["drop"] | None = None,
    sample: Column | None = None,
    time: Column | None = None,
    period: str | None = None,
    reference: Label | None = None,
    diagnose: bool = False,
    positive: Label | None = None,
    metric: str | Callable[..., object] | None = None,
    threshold: Thresholds | None = None,
    prevalence: float | None = None,
    groups: Column | None = None,
    group_pattern: str | None = None,
    weight: Column | None = None,
    by: Columns = (),
    importance: bool = False,
    level: float = 0.95,
    seed: int = 0,
    jobs: int | None = None,
    scheduler: str | None = None,
    client: Client | None = None,
    encoding: str | None = None,
    delimiter: str | None = None,
    sheet: str | int | None = None,
    no_header: bool = False,
    lang: str | None = None,
) -> Audit[pl.DataFrame | pd.DataFrame]:
    """Measure, compare and check the predictions of one model or several.

    Args:
        data: The true classes; or a file's path, or a pandas, polars or Dask frame.
        predictions: One model's values, or a dict of them by name. Text is taken as predicted
            classes, a matrix as a column for each class, and other numbers as scores.
        label: A table's column of true classes. It may also be the second argument. A list of
            several columns of 0s and 1s, like a truth with several columns, is a multilabel task.
        multilabel: The labels are the columns that the table shares with each joined table, and
            each of those is a model. A pattern in ``label`` also needs it.
        score: Scores, higher for the positive class: values, ``"COL"``, ``"NAME=COL"``, a list of
            such strings, or a dict by name. Scores within [0, 1] count as probabilities.
        low_score: Scores whose low values mean positive, such as a scorecard's points, likewise.
            Thresholds and bands stay in their units.
        pred: Predicted classes, likewise. What shares a name is one model.
        proba: Class probabilities, likewise; a model's columns are ``"NAME=COL,COL,..."``.
        confidence: The probability of the class that ``pred`` gives under the same name, likewise.
        fitted: A trained model, which predicts the table's rows as it is: the object, a pickle or
            joblib file's path, or ``"module:attr"``; or a list of them, or a dict by name. Opening
            a file runs its code, so give only files that you trust.
        labels: The classes in order, with any that these rows lack. They are the classes of a
            matrix's columns, or of a trained model, where those go by other names. By default named
            columns match classes by name, and others follow the sorted classes.
        join: More tables, such as submissions: a path, a list of paths, or paths and frames in a
            dict by name. Their columns are ``"NAME.COL"``, or ``"COL"`` where no other has it.
        id: The column, or columns, that identify a case. Joined tables are matched by it, or else
            line by line. A case that appears several times counts once.
        fold: The fold that each row was predicted in; the figures are then cross-validated ones.
            Like ``groups``, ``weight`` and ``by``, it is a column's name or the values themselves.
        repeat: The repeat of the cross-validation that each row was predicted in.
        count: How many cases each row stands for, in a table of counts.
        missing: ``"drop"`` leaves out the rows that lack a score, for all models alike.
        sample: The sample that each row belongs to, such as development or out-of-time.
        time: Each row's date, which puts it in a period.
        period: ``"day"``, ``"week"``, ``"month"``, ``"quarter"`` or ``"year"``. The default suits
            the dates.
        reference: The sample or period that sets the threshold, and that the others are compared
            with. By default it is the first in the table, or the earliest.
        diagnose: Read the table's other columns too, to find weak slices and drift.
        positive: The positive class of a binary task, where it is not evident.
        metric: What ranks the models: a key, a function of the true and the predicted classes, or
            a ``make_scorer`` scorer. By default it is chosen to suit the task.
        threshold: A number, or a rule such as ``"recall>=0.9"``, or a dict of them by model. The
            default suits the scores.
        prevalence: Also give PPV and NPV where this share of cases is positive.
        groups: Rows of one group are not independent, so intervals and tests count groups.
        group_pattern: A regular expression that takes the group from part of a value.
        weight: Sampling weights, for every metric.
        by: Columns to break the results down by. ``"A+B"``, or a tuple in the list, crosses two.
        importance: Measure how much the best of the ``fitted`` models relies on each column.
        level: The intervals' confidence level.
        seed: For the rows that slices are searched on, and the shuffles of ``importance``.
        jobs: How many threads work on a long table. The default is one for each core.
        scheduler: A Dask scheduler's address, to audit Parquet or a Dask frame there.
        client: A Dask client, likewise.
        encoding: A text file's encoding, where it is not evident.
        delimiter: The character between a text file's cells, where it is not evident.
        sheet: A workbook's sheet.
        no_header: The file has no header row; its columns are named 1, 2, 3...
        lang: ``"en"`` or ``"zh"``, for the audit's words. The default follows the locale.

    Returns:
        The audit. It has each row's predictions too, unless the rows stayed on a cluster.

    Raises:
        InputError: The input cannot be audited. The message says where, and what to do.

    Examples:
        >>> y = [0, 0, 0, 0, 0, 1, 1, 1, 1, 1]
        >>> audit = audit_scores(y, {"marker": [1, 2, 3, 4, 6, 5, 7, 8, 9, 10]})
        >>> audit.models["marker"].test.metrics["roc_auc"].value
        0.96

    References:
        DeLong, DeLong and Clarke-Pearson (1988), "Comparing the areas under two or more correlated
        receiver operating characteristic curves", Biometrics 44, for the test of two AUCs.
    """
    if label is None and (
        fitted is not None
        or (isinstance(predictions, str) and (is_frame(data) or has_columns(data)))
    ):
        label, predictions = cast("Column", predictions), None
    if isinstance(label, list) and len(label) == 1:
        label = label[0]
    arguments = dict(locals())
    settings = parse_settings(arguments)
    with connect(scheduler, client) as cluster:
        reading = arguments | {"amounts": settings.threshold.amounts}
        several = is_multilabel(arguments)
        study = read_multilabel(arguments) if several else read_predictions(reading, cluster)
        study = replace(study, options=chosen_options(audit_scores, arguments))
        settings.check(study.task, study.models)
        metrics, asked = settings.metrics(study.task, has_answers(study))
        record = evaluate(study, settings, metrics, asked)
        if study.model_inputs is not None:
            from mlaudit.audit.importance import measure_trained_importance

            record = replace(record, importance=measure_trained_importance(record, study, metrics))
    if cluster is not None or is_dask(data):
        return Audit(record, as_pandas=is_pandas(data), lang=lang)
    own = [own_columns.of_scored(arguments, source) for source in study.sources]
    study = replace(study, model_inputs=None)
    return Audit(record, study=study, own_columns=own, as_pandas=is_pandas(data), lang=lang)
