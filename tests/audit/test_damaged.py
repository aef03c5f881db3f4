"""An edited audit.json works or is bad input, and nothing handed out reaches the record."""

import io
import json
import random
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import mlaudit
from mlaudit.report.terminal import print_summary
from tests.helpers import draw

SAVED = sorted(Path(__file__).with_name("saved").glob("*.json"))
GONE = object()
VALUES = [GONE, None, "x", "", -1, 0, 2.5, 1e308, 10**400, True, [], {}, [None], {"x": 1}]
EDITS = 75


def places(value, path=()):
    """Every field, and the first item of every list."""
    items = value.items() if isinstance(value, dict) else ()
    for key, item in enumerate(value[:1]) if isinstance(value, list) else items:
        yield (*path, key)
        yield from places(item, (*path, key))


def edited(file, path, value):
    parent = plain = json.loads(file.read_bytes())
    for key in path[:-1]:
        parent = parent[key]
    if value is GONE:
        del parent[path[-1]]
    else:
        parent[path[-1]] = value
    Path("edited.json").write_text(json.dumps(plain))
    return "edited.json"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def outcome(file, original):
    try:
        audit = mlaudit.load(file)
    except mlaudit.InputError:
        return "refused"
    for use in (audit.leaderboard, audit.fold_scores, audit.subgroups, audit.comparisons):
        with suppress(mlaudit.InputError):
            use()
    for new, old in (audit, original), (original, audit):
        with suppress(mlaudit.InputError):
            repr(new.gate(require=["recall>=0.5", "ks>=0.1"], baseline=old, margin=0.1))
    try:
        audit.save("out", "en")
    except mlaudit.InputError as error:
        assert "not a whole audit" in str(error)
        return "refused"
    Path("out/audit.json").unlink()
    print_summary(audit.record, "en", file=io.StringIO())
    return "works"


@pytest.mark.parametrize("file", SAVED, ids=lambda path: path.name)
def test_single_edits_work_or_are_refused(file):
    rng, original, by_name = random.Random(0), mlaudit.load(file), {}
    for path in places(json.loads(file.read_bytes())):  # or metrics would crowd out the rest
        by_name.setdefault((path[0], path[-1]), []).append(path)
    outcomes = set()
    for _ in range(EDITS):
        path, value = rng.choice(rng.choice(list(by_name.values()))), rng.choice(VALUES)
        try:
            outcomes.add(outcome(edited(file, path, value), original))
        except Exception as error:
            pytest.fail(f"{path} = {value!r}: {error!r}")
    assert outcomes == {"works", "refused"}


@pytest.mark.parametrize(
    ("path", "value"),
    [
        (("verdict", "status"), "winner"),
        (("verdict", "best"), "baseline"),
        (("verdict", "optimistic"), "false"),
        (("models", "logistic", "test"), GONE),
        (("run", "level"), 95),
        (("sources", 0, "encoding"), "x"),
        (("task", "rows"), 2.5),
    ],
)
def test_an_edit_that_would_mislead_is_refused(path, value):
    with pytest.raises(mlaudit.InputError, match="not a whole audit"):
        mlaudit.load(edited(SAVED[0], path, value))


@pytest.mark.parametrize("column", [np.asarray, pd.Series])
def test_editing_what_an_audit_hands_out_changes_nothing(column):
    def empty(value):
        for item in list(value.values() if isinstance(value, dict) else value):
            if isinstance(item, list | dict):
                empty(item)
        value.clear()

    y, new, old = draw()
    audit = mlaudit.audit_scores(column(y), {"new": new, "old": old})
    before, rows = json.dumps(audit.to_dict()), audit.predictions
    for handed_out in audit.to_dict(), audit.verdict.ranking, audit.task.classes:
        empty(handed_out)
    audit.models.clear()
    getattr(rows, "loc", rows)[0, "new_score"] = 7.0
    assert (json.dumps(audit.to_dict()), audit.predictions["new_score"][0]) == (before, new[0])
