import json
from pathlib import Path

import numpy as np
import pytest

from mlaudit import InputError, audit_scores, load
from tests.helpers import draw

SAVED = sorted(Path(__file__).with_name("saved").glob("*.json"))


@pytest.fixture(scope="module")
def audit():
    y, old, new = draw()
    labels = np.where(y, "患病", "健康")
    rows = np.arange(len(y))
    return audit_scores(
        labels, {"old": old, "new": new * 9}, positive="患病", fold=rows % 5, by={"site": rows % 3}
    )


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_a_loaded_audit_saves_the_same_files(audit, tmp_path):
    audit.save(tmp_path / "first", "zh")
    load(tmp_path / "first").save(tmp_path / "second", "zh")
    assert contents(tmp_path / "first") == contents(tmp_path / "second")
    assert sorted(contents(tmp_path / "first")) == ["audit.json", "report.html", "report.md"]


def test_json_is_strict_and_undefined_is_null_with_a_reason(audit):
    plain = json.loads(json.dumps(audit.to_dict(), allow_nan=False))
    brier = plain["models"]["new"]["cv"]["metrics"]["brier"]
    assert (brier["value"], brier["reason"]) == (None, "needs_probabilities")
    assert "test" not in plain["models"]["new"]


@pytest.mark.parametrize("path", SAVED, ids=lambda path: path.name)
def test_audits_saved_by_a_release_open_whole(path, tmp_path):
    audit = load(path)
    assert audit.to_dict() == json.loads(path.read_bytes())
    for lang in "en", "zh":
        assert audit.save(tmp_path, lang).stat().st_size


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda plain: json.dumps(plain | {"format": 2}), "Upgrade mlaudit"),
        (lambda plain: json.dumps(plain)[:999], "not a whole audit"),
        (lambda plain: json.dumps(plain | {"task": {}}), r"\$\.task"),
        (lambda plain: json.dumps(plain | {"models": {}}), r"\$\.models"),
        (lambda plain: "[1]", "not a whole audit"),
        (lambda plain: "[" * 100_000, "not a whole audit"),
    ],
)
def test_a_damaged_or_newer_file_is_refused(audit, tmp_path, change, cause):
    (tmp_path / "audit.json").write_text(change(audit.to_dict()))
    with pytest.raises(InputError, match=cause):
        load(tmp_path)


def test_a_failed_save_leaves_the_earlier_report_whole(audit, tmp_path, monkeypatch):
    audit.save(tmp_path, "en")
    before, write = contents(tmp_path), Path.write_bytes

    def fill_the_disk(path, data):
        if path.suffix == ".json":
            raise OSError(28, "No space left on device")
        write(path, data)

    monkeypatch.setattr(Path, "write_bytes", fill_the_disk)
    with pytest.raises(InputError, match="No space left"):
        audit.save(tmp_path, "zh")
    assert contents(tmp_path) == before
