"""The code in the docs and the examples runs, and their links lead somewhere."""

import re
import runpy
import sys
from pathlib import Path

import pytest

from mlaudit.cli.parser import COMMANDS
from mlaudit.messages import catalog
from tests.helpers import blocks, run_examples

ROOT = Path(__file__).resolve().parents[1]
PAGES = [*ROOT.glob("README*.md"), *sorted(ROOT.glob("docs/*.md"))]


@pytest.mark.usefixtures("workplace")
@pytest.mark.parametrize("page", [*filter(blocks, PAGES)], ids=lambda page: page.name)
def test_code_in_the_docs_runs(page):
    run_examples(page)


@pytest.mark.usefixtures("workplace")
@pytest.mark.parametrize("script", sorted(ROOT.glob("examples/*.py")), ids=lambda path: path.name)
def test_examples_run(script, capsys, monkeypatch):
    if "mlflow" in script.name:
        monkeypatch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
        pytest.importorskip("mlflow")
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
