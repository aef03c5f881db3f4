import io
import json
import os
import pickle
import subprocess
import sys

import polars as pl
import pytest

from mlaudit import audit_scores
from mlaudit.cli import main
from mlaudit.cli.parser import COMMANDS
from mlaudit.messages import catalog
from tests.helpers import A, Y, draw, run_json

SCORES = ["scores", "rows.csv", "--label", "结果", "--positive", "患病", "--score", "new"]
MODELS = ["models", "rows.csv", "--target", "结果", "--positive", "患病", "--model", "logistic"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    y, new, old = draw(300, shifts=(1.5, 0.5))
    labels = ["患病" if positive else "健康" for positive in y]
    pl.DataFrame({"结果": labels, "new": new, "old": old}).write_csv(tmp_path / "rows.csv")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("LC_ALL", "C.UTF-8")
    return tmp_path


def test_scores_then_report_then_gate(folder, capsys):
    assert main([*SCORES, "--score", "old"]) == 0
    assert "患病" in capsys.readouterr().out
    assert main(["report", "mlaudit-report/audit.json", "--out", "zh", "--lang", "zh"]) == 0
    assert "混淆矩阵" in (folder / "zh/report.html").read_text(encoding="utf-8")
    assert main(["gate", "zh/audit.json", "--against", "old", "--margin", "0"]) == 0
    assert main(["gate", "zh/audit.json", "--require", "recall>=0.99"]) == 1
    assert "NOT PASSED" in capsys.readouterr().out
    assert not run_json(capsys, "gate", "zh", "--require", "auc>=0.99", status=1)["passed"]


def test_json_writes_no_report(folder, capsys):
    assert run_json(capsys, *SCORES)["task"]["positive"] == "患病"
    assert [path.name for path in folder.iterdir()] == ["rows.csv"]


def test_saved_predictions_and_model_agree_with_the_audit(folder, capsys):
    saves = "--save-predictions", "out/rows.csv", "--save-model", "out/model.pkl"
    audit = run_json(capsys, *MODELS, "--threshold", "recall>=0.9", "--no-refit", *saves)
    rows = pl.read_csv(folder / "out/rows.csv").filter(part="test")
    model = pickle.loads((folder / "out/model.pkl").read_bytes())
    predicted = model.predict(pl.read_csv(folder / "rows.csv")[rows["row"]])
    assert predicted.tolist() == rows["logistic_pred"].to_list()
    (_, fp), (_, tp) = audit["models"]["logistic"]["test"]["confusion"]
    assert (predicted == "患病").sum() == tp + fp


def test_demo(capsys):
    audit = run_json(capsys, "demo")
    assert (audit["task"]["positive"], audit["task"]["rows"]) == ("malignant", 569)
    assert audit["models"]["logistic"]["test"]["metrics"]["roc_auc"]["value"] > 0.98


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (SCORES[:4] + SCORES[6:], '--positive "患病"'),
        ([*SCORES, "--score", "nwe", "--lang", "zh"], "列"),
        ([*SCORES, "--score", "结果"], "结果"),
        ([*SCORES, "--level", "95"], "confidence level"),
        ([*SCORES, "--jobs", "0"], "jobs"),
        ([*SCORES, "--scheduler", "nonsense://"], "scheduler"),
        ([*MODELS, "--out", "rows.csv/report"], "cannot be written"),
        ([*MODELS, "--save-predictions", "rows.csv"], "would be lost"),
        (["report", "rows.csv"], "not a whole audit"),
        (["gate", "absent.json", "--require", "f1>=0"], "cannot be read"),
    ],
)
def test_bad_input_is_one_line_and_leaves_nothing(folder, capsys, arguments, cause):
    assert main(arguments) == 2
    out, error = capsys.readouterr()
    assert cause in error and error.count("\n") == 1 and not out
    assert [path.name for path in folder.iterdir()] == ["rows.csv"]


@pytest.mark.parametrize("command", ["demo", "models", "scores", "report", "gate"])
def test_help_follows_the_locale(capsys, monkeypatch, command):
    assert main([command, "--help"]) == 0 and "language" in capsys.readouterr().out
    monkeypatch.setenv("LC_ALL", "zh_CN.UTF-8")
    assert main([command, "--help"]) == 0 and "语言" in capsys.readouterr().out


def python(*arguments, **environment):
    command = [sys.executable, *arguments]
    return subprocess.run(command, env=os.environ | environment, capture_output=True, check=True)


def test_chinese_survives_an_ascii_locale(folder):
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    (folder / "rows.csv").rename(folder / "表.csv")
    command = "-m", "mlaudit", "scores", "表.csv", *SCORES[2:]
    audit = json.loads(python(*command, "--json", **ascii_only).stdout.decode("ascii"))
    assert (audit["task"]["positive"], audit["sources"][0]["name"]) == ("患病", "表.csv")
    python(*command, "--lang", "zh", **ascii_only)
    assert "患病" in (folder / "mlaudit-report/report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("code", "unloaded"),
    [
        ("import mlaudit.cli; mlaudit.cli.main(['--help'])", "numpy rich"),
        ("import mlaudit.metrics", "scipy polars sklearn"),
        (
            f"import mlaudit.cli; mlaudit.cli.main({[*SCORES, '--json']})",
            "sklearn matplotlib pandas",
        ),
    ],
)
def test_only_what_is_used_is_imported(code, unloaded):
    loaded = python("-c", f"{code}; import sys; print(*sys.modules, file=sys.stderr)").stderr
    assert not set(unloaded.split()) & set(loaded.decode().split())


@pytest.mark.parametrize("output", [[], ["--json"]])
def test_a_closed_pipe_never_opens_the_gate(tmp_path, monkeypatch, output):
    class Closed(io.StringIO):
        def flush(self):
            raise BrokenPipeError

        def close(self):
            pass

    audit_scores(Y, A).save(tmp_path, "en")
    monkeypatch.setattr(sys, "stdout", Closed())
    assert main(["gate", str(tmp_path), "--require", "roc_auc>=0.99", *output]) == 1


@pytest.mark.parametrize("command", [SCORES, ["models", "rows.csv", "--target", "结果"]])
def test_a_new_flag_is_one_line_of_the_parser(monkeypatch, command):
    def audit(*_, **keywords):
        received.update(keywords)
        return audit_scores(Y, A)

    received = {}
    monkeypatch.setitem(COMMANDS[command[0]]["audit"], "--new-size", {"type": int})
    monkeypatch.setitem(catalog("en"), "help.flag.new-size", "how large")
    monkeypatch.setattr(f"mlaudit.audit_{command[0]}", audit)
    assert main([*command, "--new-size", "7", "--json"]) == 0
    assert received["new_size"] == 7
