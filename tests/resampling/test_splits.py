import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.model_selection import (
    GroupKFold,
    KFold,
    PredefinedSplit,
    RepeatedKFold,
    StratifiedKFold,
    TimeSeriesSplit,
    train_test_split,
)

from mlaudit import InputError, audit_models
from mlaudit.fitting.dataset import Dataset
from mlaudit.fitting.layout import Layout
from mlaudit.resampling.splits import SplitOptions, make_splits


def plan_for(y, group=None, time=None, **options):
    classes, truth = np.unique(y, return_inverse=True)
    rows = np.arange(len(y))
    data = Dataset(
        features=rows[:, None],
        layout=Layout("array"),
        truth=truth,
        classes=classes.tolist(),
        labels=classes,
        position=rows,
        given_rows=len(y),
        group=group,
        time=time,
    )
    return make_splits(data.strata(), data.classes, SplitOptions(**options), data.user_folds)


def findings(y, groups=None, **options):
    X = np.random.default_rng(0).normal(size=(len(y), 1))
    audit = audit_models(X, y, groups=groups, models="bayes", jobs=1, **options)
    return {finding.code: finding.evidence for finding in audit.findings}


def test_the_default_is_scikit_learns_stratified_hold_out_and_folds():
    y = np.random.default_rng(0).choice(["a", "b", "c"], 203)
    plan = plan_for(y)
    train, test = map(
        np.sort, train_test_split(range(203), stratify=y, test_size=0.3, random_state=0)
    )
    assert plan.holdout.test.tolist() == test.tolist()
    theirs = StratifiedKFold(10, shuffle=True, random_state=0).split(train, y[train])
    assert [fold.test.tolist() for fold in plan.folds] == [train[t].tolist() for _, t in theirs]


@given(st.integers(0, 10_000), st.integers(8, 1500), st.booleans())
def test_groups_stay_whole_and_each_repeat_tests_every_row_once(seed, count, pure):
    random = np.random.default_rng(seed)
    group = np.repeat(np.arange(count), random.geometric(0.3, count))
    y = group % 2 if pure else np.arange(len(group)) % 2
    plan = plan_for(y, group, cv=3, repeats=2, seed=seed)
    for split in plan.all:
        assert len(split.test)
        assert not set(group[split.train]) & set(group[split.test])
    first = np.concatenate([fold.test for fold in plan.folds if fold.repeat == 0])
    assert sorted([*first, *plan.holdout.test]) == list(range(len(y)))


@pytest.mark.parametrize("count", [300, 20_000])
def test_grouped_splits_are_even_and_stratified(count):
    random = np.random.default_rng(0)
    group = np.repeat(np.arange(count), random.integers(1, 6, count))
    y = (random.random(count) < 0.2)[group]
    plan = plan_for(y, group, cv=5, repeats=2)
    assert len(plan.holdout.test) / len(y) == pytest.approx(0.3, abs=0.01)
    for fold in plan.folds:
        assert len(fold.test) / len(plan.training) == pytest.approx(0.2, abs=0.02)
        assert y[fold.test].mean() == pytest.approx(y.mean(), abs=0.03)
    assert len({fold.digest for fold in plan.folds}) == 10


def test_no_empty_fold():
    group = np.repeat(np.arange(5), [2, 4, 6, 20, 40])
    y = np.arange(len(group)) % 2
    plan = plan_for(y, group, cv=5, test_size=0)
    assert sorted(set(group[fold.test]).pop() for fold in plan.folds) == [0, 1, 2, 3, 4]
    with pytest.raises(InputError, match="too few groups"):
        plan_for(y, group, cv=6, test_size=0)


def test_repeats_that_cannot_differ_count_once():
    plan = plan_for(np.arange(40) % 2, np.arange(40) // 10, cv=4, repeats=3, test_size=0)
    assert (plan.design.repeats, len(plan.folds)) == (1, 4)
    said = findings(np.arange(40) % 2, np.arange(40) // 10, cv=4, repeats=3, test_size=0)
    assert said["fewer_repeats"] == {"asked": 3, "repeats": 1}


def test_default_folds_shrink_to_the_rarer_class_and_say_so():
    assert findings(np.arange(100) < 4, test_size=0)["fewer_folds"] == {"folds": 4}
    assert "fewer_folds" not in findings(np.arange(100) < 40)
    assert plan_for(np.arange(100) < 30, np.arange(100) // 10, test_size=0).design.folds == 3
    with pytest.raises(InputError, match="needs at least 2"):
        plan_for(np.arange(100) < 1)


def test_a_class_of_one_row_stays_in_training():
    plan = plan_for(np.array([0, 2] * 30 + [1]))
    assert 60 in plan.training
    assert findings(np.array([0, 2] * 30 + [1]))["class_not_trained"]["labels"] == [1]


@given(st.integers(0, 10_000), st.integers(12, 500))
def test_no_split_trains_on_the_time_that_it_tests_or_later(seed, distinct):
    random = np.random.default_rng(seed)
    time = random.integers(0, distinct, 600)
    plan = plan_for(random.integers(0, 2, 600), time=time)
    assert plan.design.holdout == "latest"
    assert len(plan.holdout.test) == pytest.approx(180, abs=45)
    for split in plan.all:
        assert time[split.train].max() < time[split.test].min()
        assert (np.diff(time[split.train]) >= 0).all()
    assert np.diff([len(fold.train) for fold in plan.folds]).min() > 0


def test_groups_and_time_hold_together():
    time = np.arange(600)
    group, y = (time + 15 * (time % 3)) // 20, time % 2
    plan = plan_for(y, group, time, cv=3)
    for split in plan.all:
        assert not set(group[split.train]) & set(group[split.test])
        assert split.train.max() < split.test.min()
    with pytest.raises(InputError, match="give only the time"):
        plan_for(y, time % 5, time)


def test_a_splitter_is_held_to_the_groups_and_the_time_order():
    y, rows = np.arange(100) % 2, np.arange(100)
    with pytest.raises(InputError, match="Groups cross folds"):
        plan_for(y, rows % 20, cv=KFold(5))
    with pytest.raises(InputError, match="later than"):
        plan_for(y, time=rows, cv=KFold(5))
    assert plan_for(y, rows % 20, cv=GroupKFold(5)).design.splitter == "custom"
    assert len(plan_for(y, time=rows[::-1], cv=TimeSeriesSplit(4)).folds) == 4


def test_ready_made_indexes_count_the_rows_as_given_and_skip_the_hold_out():
    y, fold_of = np.arange(90) % 2, np.arange(90) % 3
    for cv in (PredefinedSplit(fold_of), PredefinedSplit(fold_of).split()):
        plan = plan_for(y, cv=cv)
        for number, fold in enumerate(plan.folds):
            assert set(fold_of[fold.test]) == {number}
            assert sorted([*fold.train, *fold.test]) == plan.training.tolist()


def test_an_unseeded_repeating_splitter_gives_the_same_repeats_each_time():
    one, two = (
        plan_for(np.arange(60) % 2, cv=RepeatedKFold(n_splits=3, n_repeats=2)) for _ in "12"
    )
    assert [fold.repeat for fold in one.folds] == [0, 0, 0, 1, 1, 1]
    assert [fold.digest for fold in one.folds] == [fold.digest for fold in two.folds]


@pytest.mark.parametrize(
    ("scheme", "words"),
    [
        ({"cv": 1}, "2 or more"),
        ({"cv": "five"}, "2 or more"),
        ({"cv": 2.5}, "2 or more"),
        ({"cv": 50}, "too few rows"),
        ({"test_size": 1}, "share of rows"),
        ({"test_size": float("nan")}, "share of rows"),
        ({"repeats": 0}, "whole number"),
        ({"repeats": 2, "cv": KFold()}, "your own folds"),
        ({"cv": [([0, 1, 2], [2, 3])] * 2, "test_size": 0}, "also trains on"),
        ({"cv": [([0, 1], [99])] * 2}, "cannot be made"),
        ({"cv": [([0, 1], [2, 3])], "test_size": 0}, "at least 2"),
        ({"cv": GroupKFold()}, "cannot be made"),
    ],
)
def test_bad_schemes_are_refused(scheme, words):
    with pytest.raises(InputError, match=words):
        plan_for(np.arange(40) % 2, **scheme)
