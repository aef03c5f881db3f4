import shlex

import numpy as np
import pandas as pd
import pytest
from sklearn import datasets

from mlaudit import audit_models

QUICK = {"models": "logistic", "cv": 2, "jobs": 1}
ROWS = 600
RANDOM = np.random.default_rng(0)
Y = RANDOM.integers(2, size=ROWS)


def noisy(gap):
    return RANDOM.normal(size=ROWS) + gap * Y


LEAKS = {
    "twins": {"fee": (fee := noisy(3.3)), "fee in cents": (100 * fee).round()},
    "noisy": {"a": noisy(3), "b": noisy(3), "c": noisy(3.5)},
    "filled in": {"left_on": np.where(Y, noisy(0), np.nan), "why": np.where(Y, "price", None)},
    "one weaker": {"closed": Y * 1.0, "calls": noisy(2.1), "letters": noisy(2)},
}


def leak_of(audit):
    return next(finding for finding in audit.findings if finding.code == "target_leak")


@pytest.mark.parametrize("kind", LEAKS)
def test_several_leaks_block_and_one_remedy_names_them_all(kind):
    table = pd.DataFrame({"x": noisy(1), "z": noisy(0), **LEAKS[kind]})
    leak = leak_of(audit_models(table, Y, **QUICK))
    assert (leak.severity, set(leak.columns)) == ("blocking", set(LEAKS[kind]))
    flags = leak.words("remedy").render().partition("again with ")[2].partition(". If")[0]
    assert shlex.split(flags) == [word for name in leak.columns for word in ("--drop", name)]
    assert leak.words("text").render("zh") != leak.words("text").render("en")
    assert audit_models(table, Y, allow=leak.columns, **QUICK).verdict.status != "untrusted"


def test_allowing_one_leak_does_not_excuse_the_other():
    table = pd.DataFrame({"x": noisy(1), **LEAKS["filled in"]})
    leak = leak_of(audit_models(table, Y, allow="why", **QUICK))
    assert (leak.severity, leak.columns) == ("blocking", ["left_on"])


@pytest.mark.parametrize("classes", [["died", "died"], ["died", "moved", "home"]])
def test_several_leaks_of_single_classes(classes):
    outcome = RANDOM.choice(["home", "moved", "died"], ROWS)
    leaks = {f"day{n}": np.where(outcome == c, noisy(0), np.nan) for n, c in enumerate(classes)}
    table = pd.DataFrame({"age": noisy(0), **leaks})
    leak = leak_of(audit_models(table, outcome, **QUICK))
    assert (leak.severity, set(leak.columns)) == ("blocking", set(leaks))
    assert audit_models(table, outcome, allow=list(leaks), **QUICK).verdict.status != "untrusted"


@pytest.mark.parametrize("name", ["iris", "wine"])
@pytest.mark.parametrize("code", [0, 2])
def test_easy_pairs_of_classes_do_not_block(name, code):
    X, y = getattr(datasets, f"load_{name}")(return_X_y=True)
    assert audit_models(X, y == code, **QUICK).verdict.status != "untrusted"
    pair = y != code
    assert audit_models(X[pair], y[pair] == 1, **QUICK).verdict.status != "untrusted"
