"""``audit_models``: fit models on a table's splits, and audit their predictions."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np

from mlaudit.audit.evaluate import evaluate
from mlaudit.audit.importance import Explainer, check_explainable
from mlaudit.audit.options import chosen_options
from mlaudit.audit.settings import parse_settings
from mlaudit.checks.proxy import ProxyModel
from mlaudit.checks.screening import identifiers_seen, screen
from mlaudit.checks.trained import trained_beforehand
from mlaudit.core.shards import shard
from mlaudit.core.study import Fold, Study
from mlaudit.core.types import Ints
from mlaudit.execution.cluster.connect import connect
from mlaudit.execution.cluster.workers import remote_workers
from mlaudit.execution.cross_validation import CVResults, cross_validate, join, stack
from mlaudit.execution.runner import Limits, Runner
from mlaudit.fitting.choices import choose
from mlaudit.fitting.export import refit
from mlaudit.fitting.layout import Layout
from mlaudit.fitting.model import Model
from mlaudit.fitting.pairwise import is_pairwise
from mlaudit.fitting.payloads import digest_of
from mlaudit.inputs.features import Inputs, Roles, read_inputs
from mlaudit.inputs.frames import is_pandas
from mlaudit.resampling.splits import SplitOptions, Splits
from mlaudit.result import Audit


def audit_models(
    data: Any,
    target: Any,
    *,
    models: Any = None,
    positive: Any = None,
    metric: str | None = None,
    threshold: float | str | None = None,
    cv: Any = None,
    repeats: int = 1,
    test_size: float = 0.3,
    test: Any = None,
    groups: Any = None,
    group_pattern: str | None = None,
    time: Any = None,
    weight: Any = None,
    by: Any = (),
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
    client: Any = None,
    encoding: str | None = None,
    delimiter: str | None = None,
    sheet: str | int | None = None,
    no_header: bool = False,
    progress: Callable[[int, int], object] | None = None,
) -> Audit:
    """Cross-validate models on the same folds, rank them there, and score them on a hold-out.

    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> audit_models(X, y, models="logistic").verdict.best
    'logistic'

    Args:
        data: A file's path, a pandas or polars frame, an array or a sparse matrix.
        target: The column of true classes. Like ``groups``, ``time``, ``weight`` and ``by``, it
            is a column's name or the values themselves.
        models: Estimators, built-in names or ``"module:attr"`` strings: one, a list, or a dict by
            name. The default is baseline, logistic, forest and boosting.
        positive: The positive class of a binary task, where it is not evident.
        metric: What ranks the models. By default it is chosen to suit the task.
        threshold: A number, or a rule such as ``"recall>=0.9"``. By default ``predict`` decides.
        cv: A number of folds, a scikit-learn splitter, or pairs of row indexes. The default is
            10 folds, or fewer when a class has too few rows.
        repeats: How many times to cross-validate, each time on other folds.
        test_size: The share of rows to hold out; 0 for none.
        test: A second table, or ``(X, y)``, to serve as the hold-out.
        groups: Rows of one group stay on one side of every split.
        group_pattern: A regular expression that takes the group from part of a value.
        time: Hold out the latest rows, and train each fold only on earlier ones.
        weight: Sampling weights, for fitting and for every metric.
        by: Columns to break the results down by.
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
        delimiter: What parts a text file's cells, where the file leaves it open.
        sheet: A workbook's sheet.
        no_header: The file has no header row; its columns are named 1, 2, 3...
        progress: Called with the number of fits done and their total.
    """
    options = chosen_options(audit_models, locals())
    settings = parse_settings(metric=metric, threshold=threshold, level=level, seed=seed)
    seed = settings.seed
    scheme, limits = SplitOptions(cv, repeats, test_size, seed), Limits(jobs, fit_timeout)
    chosen = choose(models, seed)
    roles = Roles(
        _named(target),
        _named(groups),
        group_pattern,
        _named(time),
        _named(weight),
        _named(by),
        _listed(drop),
    )
    reading = {"encoding": encoding, "delimiter": delimiter, "sheet": sheet, "no_header": no_header}
    own_code = scheme.custom or not all(choice.built_in for choice in chosen.values())
    inputs = read_inputs(data, test, roles, positive, as_given=own_code, **reading)
    settings.check(inputs.codebook.task)
    pairwise = any(is_pairwise(choice.model) for choice in chosen.values())
    if importance:
        check_explainable(inputs.views.given, pairwise)
    allowed = list(map(str, _listed(allow)))
    with (
        connect(scheduler, client) as cluster,
        remote_workers(cluster) as remote,
        Runner(limits, cache=cache, remote=remote, progress=progress) as runner,
    ):
        inputs, scene = screen(inputs, scheme, ProxyModel(runner, seed), allowed, chosen, pairwise)
        plan = scene.plan.rechecking(seed)
        contest = cross_validate(chosen, inputs.views, plan, runner, seed)
        survivors = {name: contest.models[name] for name in contest.fits}
        leaks = identifiers_seen(inputs, scene, survivors)
        trained = trained_beforehand({name: chosen[name] for name in survivors}, allowed)
        inputs = replace(inputs, findings=[*trained, *leaks, *inputs.findings])
        study = _study(inputs, plan, contest, options, limits.cores)
        record = evaluate(study, settings)
        explainer = Explainer(record, contest.models[record.verdict.best], inputs.rows, plan)
        if importance:
            record = replace(record, importance=explainer.importance())
        if learning_curve:
            record = replace(record, learning_curve=explainer.learning_curve(runner))
    layouts = {
        name: inputs.layouts[model.data is inputs.views.typed]
        for name, model in contest.models.items()
    }
    build = partial(_build_model, contest.models, layouts, plan.training)
    return Audit(record, study=study, build_model=build, as_pandas=is_pandas(data, target))


def _named(column: Any) -> Any:
    """Tables call their columns by text, also where pandas or ``no_header`` numbers them."""
    return str(column) if isinstance(column, Integral) else column


def _listed(columns: Any) -> list[Any]:
    if isinstance(columns, str | Integral):
        return [columns]
    return list(() if columns is None else columns)


def _build_model(
    models: Mapping[str, Model],
    layouts: Mapping[str, Layout],
    rows: Ints,
    name: str,
    threshold: float | None,
) -> Any:
    return refit(models[name], layouts[name], rows, threshold)


def _folds(plan: Splits, position: Ints) -> list[Fold]:
    partition = plan.trains_on_other_folds()
    return [
        Fold(f.repeat, len(f.train), len(f.test), None if partition else position[f.train])
        for f in plan.folds
    ]


def _study(
    inputs: Inputs, plan: Splits, contest: CVResults, options: dict[str, Any], jobs: int
) -> Study:
    count = len(plan.folds)
    cv = stack(inputs.rows, plan.folds, {name: fits[:count] for name, fits in contest.fits.items()})
    test = None
    if plan.holdout is not None:
        last = {name: fits[count:] for name, fits in contest.fits.items()}
        test = shard(replace(stack(inputs.rows, [plan.holdout], last), fold=None), jobs)
    named: dict[str, Any] = {what: inputs.names.get(what) for what in ("groups", "time", "weight")}
    libraries = {name for model in contest.models.values() for name in model.setup.libraries}
    data = inputs.views.typed
    answers = {
        name: join([fits[0].recheck]) for name, fits in contest.fits.items() if fits[0].recheck
    }
    trained = replace(inputs.rows.take(plan.folds[0].recheck), outputs=answers)
    return Study(
        inputs.codebook.task,
        replace(plan.design, **named),
        contest.candidates,
        shard(cv, jobs),
        test,
        _folds(plan, inputs.views.typed.position),
        inputs.codebook.subgroups,
        [*inputs.findings, *plan.findings, *contest.findings],
        inputs.sources,
        options,
        digest_of(data.features, data.outside, np.array(data.classes)[data.truth])[:16],
        sorted(libraries - {"mlaudit", "numpy"}),
        trained,
        list(inputs.codebook.groups),
    )
