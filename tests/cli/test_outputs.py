"""No output costs the user a file, and a failure to write is bad input."""

import errno
import os
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest

import mlaudit
from mlaudit.cli import main
from tests.helpers import draw

SCORES = ["scores", "rows.csv", "--label", "y", "--score", "new"]
FIT = ["--target", "y", "--model", "logistic", "--cv", "2", "--jobs", "1"]
needs_full_device = pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    work = tmp_path / "work"
    (work / "parts").mkdir(parents=True)
    monkeypatch.chdir(work)
    monkeypatch.setenv("HOME", str(work))
    monkeypatch.setenv("LC_ALL", "C.UTF-8")
    y, new, old = draw(200)
    table = pl.DataFrame({"y": y, "new": new, "old": old})
    table.write_csv("rows.csv")
    table.write_parquet("parts/a.parquet")
    return work


def files():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def refused(capsys, *arguments):
    before = files()
    assert main([*arguments]) == 2
    assert files() == before
    return capsys.readouterr().err


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("report.md", "## Results\n\nWe used mlaudit 0.1.0, python 3.\n"),
        ("report.html", "<!doctype html><title>Model audit</title>"),
        ("audit.json", '{"format": 1, "vulnerabilities": []}'),
    ],
)
def test_a_report_replaces_no_other_file(capsys, name, content):
    Path(name).write_text(content)
    assert name in refused(capsys, *SCORES, "--out", ".")
    before = files()
    with pytest.raises(mlaudit.InputError, match="would be lost"):
        mlaudit.audit_scores("rows.csv", "y", score="new").save(".")
    assert files() == before


def test_notes_added_to_a_report_are_kept(capsys):
    assert main(SCORES) == 0
    with Path("mlaudit-report/report.md").open("a") as file:
        file.write("My own notes\n")
    assert "report.md" in refused(capsys, *SCORES)


def test_the_demo_replaces_no_other_table(capsys):
    Path("breast_cancer.csv").write_text("mine")
    assert "breast_cancer.csv" in refused(capsys, "demo", "--out", ".")


@pytest.mark.parametrize(
    ("table", "flags", "cause"),
    [
        ("rows.csv", "--save-predictions ~/rows.csv", "an input"),
        ("~/rows.csv", "--save-model hard.csv", "an input"),
        ("rows.csv", "--save-predictions soft.csv", "an input"),
        ("parts", "--test rows.csv --save-predictions parts/../rows.csv", "an input"),
        ("parts/*.parquet", "--save-predictions parts/a.parquet", "an input"),
        ("parts/*.parquet", "--save-predictions parts/new.parquet", "among the files"),
        ("**/*.parquet", "--save-predictions x/y/new.parquet", "among the files"),
        ("parts", "--save-predictions parts/new/p.csv", "among the files"),
        ("parts", "--out parts", "among the files"),
        ("parts", "--save-predictions rows.csv", "already exists"),
        ("rows.csv", "--save-predictions parts/a.parquet", "already exists"),
        ("parts", "--save-model rows.csv", "already exists"),
        ("parts", "--save-model a.csv --save-predictions A.csv", "another output"),
        ("parts", "--save-model x --out x", "another output"),
        ("parts", "--save-predictions p.xlsx", "format"),
        ("parts", "--save-model pipe", "pipe"),
        ("parts", "--save-model loop/m.pkl", "cannot be written"),
    ],
)
@pytest.mark.skipif(os.name != "posix", reason="needs links and pipes")
def test_a_bad_output_is_refused_before_any_fit(capsys, monkeypatch, table, flags, cause):
    os.link("rows.csv", "hard.csv")
    Path("soft.csv").symlink_to("rows.csv")
    Path("loop").symlink_to("rows.csv")
    os.mkfifo("pipe")
    monkeypatch.setattr(mlaudit, "audit_models", None, raising=False)
    assert cause in refused(capsys, "models", table, *FIT, *flags.split())


@pytest.mark.parametrize("predictions", ["p.csv", "p.tsv", "p.parquet"])
def test_a_rerun_replaces_its_own_files(capsys, predictions):
    saves = ["--out", ".", "--save-model", "m.pkl", "--save-predictions", predictions]
    assert main(["models", "parts", *FIT, *saves, "--lang", "zh"]) == 0
    before = files()
    assert main(["models", "parts", *FIT, *saves, "--seed", "1"]) == 0
    changed = {path.name for path, content in files().items() if content != before[path]}
    assert changed == {"report.html", "report.md", "audit.json", "m.pkl", predictions}
    assert Path("m.pkl").stat().st_mode == Path("rows.csv").stat().st_mode
    own = ["models", predictions, *FIT, "--save-predictions", predictions]
    assert "an input" in refused(capsys, *own)


def test_report_rebuilds_beside_its_own_audit_only(capsys):
    assert main([*SCORES, "--out", "a"]) == main([*SCORES[:-1], "old", "--out", "b"]) == 0
    assert "not the audit being read" in refused(capsys, "report", "a", "--out", "b")
    with Path("a/audit.json").open("a") as file:
        file.write("\n")
    before = Path("a/audit.json").read_bytes()
    for out in "a", "c", "c":
        assert main(["report", "a", "--out", out, "--lang", "zh"]) == 0
    assert Path("a/audit.json").read_bytes() == before


@pytest.mark.parametrize("flags", ["--label y", "--seed 1 --seed=2", "--out a --out b"])
def test_a_flag_with_one_value_cannot_be_repeated(capsys, flags):
    assert "given twice" in refused(capsys, *SCORES, *flags.split())


@needs_full_device
@pytest.mark.parametrize("save", ["predictions=p.csv", "predictions=p.parquet", "model=m.pkl"])
def test_a_full_disk_keeps_the_earlier_file(capsys, monkeypatch, save):
    command = ["models", "rows.csv", *FIT, "--json", f"--save-{save}"]
    assert main(command) == 0
    real_open = Path.open

    def full(path, mode="r", *arguments, **keywords):
        is_draft = mode == "wb" and path.name.startswith(".mlaudit-")
        return real_open(Path("/dev/full") if is_draft else path, mode, *arguments, **keywords)

    monkeypatch.setattr(Path, "open", full)
    error = refused(capsys, *command)
    assert f"{save.partition('=')[2]} cannot be written" in error


@needs_full_device
@pytest.mark.parametrize(
    "command", [SCORES, [*SCORES, "--json"], ["gate", "a", "--require", "auc>=0.99"]]
)
def test_a_full_standard_output_is_no_verdict(command):
    mlaudit.audit_scores("rows.csv", "y", score="new").save("a")
    with Path("/dev/full").open("w") as full:
        run = [sys.executable, "-m", "mlaudit", *command]
        done = subprocess.run(run, stdout=full, stderr=subprocess.PIPE, text=True)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1), done.stderr
    assert os.strerror(errno.ENOSPC) in done.stderr


def test_a_fault_of_ours_is_not_a_failed_gate(capsys, monkeypatch):
    monkeypatch.setattr(mlaudit, "gate", lambda **_: 1 / 0, raising=False)
    assert "ZeroDivisionError" in refused(capsys, "gate", "a", "--require", "auc>=0.5")
