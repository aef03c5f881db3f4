"""The code in the docs and the examples runs, and their links lead somewhere."""

import re
import runpy
import shlex
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from mlaudit.cli import main
from mlaudit.cli.parser import COMMANDS
from mlaudit.messages import catalog
from tests.helpers import draw

ROOT = Path(__file__).resolve().parents[1]
PAGES = [*ROOT.glob("README*.md"), *sorted(ROOT.glob("docs/*.md"))]


@pytest.fixture
def workplace(tmp_path, monkeypatch):
    """A folder with the files that the docs speak of."""
    rng = np.random.default_rng(0)
    y, new, old = draw(600, shifts=(1.8, 0.8))
    pl.DataFrame({"fraud": y, "old": old, "new": new, "customer": np.arange(600) // 2}).write_csv(
        tmp_path / "predictions.csv"
    )
    contracts = rng.choice(["monthly", "yearly"], 600)
    pl.DataFrame(
        {"tenure": (old * 70).round(), "Contract": contracts, "Churn": np.where(y, "Yes", "No")}
    ).write_csv(tmp_path / "customers.csv")
    names, shares = np.array(["cat", "dog", "emu"]), rng.dirichlet([1, 1, 1], 90)
    animals = {"animal": rng.choice(names, 90), "guess": names[shares.argmax(axis=1)]}
    animals |= {f"p_{name}": column for name, column in zip(names, shares.T, strict=True)}
    pl.DataFrame(animals).write_csv(tmp_path / "animals.csv")
    (tmp_path / "my_models.py").write_text(
        "from sklearn.tree import DecisionTreeClassifier as pipeline"
    )
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    yield
    sys.modules.pop("my_models", None)


def blocks(page):
    return re.findall(r"^```(python|sh)\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S)


@pytest.mark.usefixtures("workplace")
@pytest.mark.parametrize("page", [*filter(blocks, PAGES)], ids=lambda page: page.name)
def test_code_in_the_docs_runs(page):
    names = {"__name__": "example"}
    for language, code in blocks(page):
        if language == "python":
            exec(code, names)
            continue
        for program, *arguments in filter(None, (shlex.split(c, True) for c in code.splitlines())):
            assert (program, main(arguments)) == ("mlaudit", 0)
    for name, function in names.items():
        if name.startswith("test_"):
            function()


@pytest.mark.usefixtures("workplace")
@pytest.mark.parametrize("script", sorted(ROOT.glob("examples/*.py")), ids=lambda path: path.name)
def test_examples_run(script, capsys, monkeypatch):
    monkeypatch.setattr(sys, "exit", lambda status: print(f"exit {status}"))
    runpy.run_path(str(script))
    assert re.search(r"Report: |exit 0", capsys.readouterr().out)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\(([\w./-]*)#?([\w-]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / (file or page.name)
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]


def test_every_flag_and_method_is_documented():
    reference, methods = (
        (ROOT / "docs" / name).read_text(encoding="utf-8")
        for name in ("reference.md", "methods.md")
    )
    flags = {f for command in COMMANDS.values() for part in command.values() for f in part}
    assert [flag for flag in flags if flag.startswith("--") and flag not in reference] == []
    codes = {key.removeprefix("method.") for key in catalog("en") if key.startswith("method.")}
    assert [code for code in codes - {"none"} if f"`{code}`" not in methods] == []
