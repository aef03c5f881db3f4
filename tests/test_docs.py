"""The code in the docs and the examples runs, and their links lead somewhere."""

import re
import runpy
import sys

import matplotlib.pyplot as plt
import pytest

from docs.refresh import DOCS, PAGES, TUTORIALS, blocks, notebook, run_examples
from mlaudit.cli.parser import COMMANDS
from mlaudit.messages import catalog

ROOT = DOCS.parent
# These pages speak of the reader's own files. Every other page has to make the files that it uses.
ON_OWN_FILES = {"metrics.md", "report.md", "scores.md", "tables.md"}
# These train on a polars frame, whose column names scikit-learn 1.8 does not keep.
ON_TRAINED_MODELS = {"gate.md", "guide-engineer.md", "trained.md"}


@pytest.fixture
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    yield
    plt.close("all")


@pytest.mark.parametrize("page", [*filter(blocks, PAGES)], ids=lambda page: page.name)
def test_code_in_the_docs_runs(page, request):
    if page.name in ON_TRAINED_MODELS:
        pytest.importorskip("sklearn", minversion="1.9")
    request.getfixturevalue("workplace" if page.name in ON_OWN_FILES else "empty_folder")
    fresh = run_examples(page)
    assert not re.search(r"```text output.*\n\s*```", fresh), "a block printed nothing"


@pytest.mark.usefixtures("empty_folder")
def test_refreshing_rewrites_the_marked_output_alone(tmp_path):
    template = (
        "Prose.\n\n```python\nn = 2\nprint(n)\n```\n\n```text output\n{}\n```\n\n"
        "```python\nprint(n + 1, end='\\n\\nrest')\n```\n\n```text output start\n{}\n```\n\n"
        "```python\nprint(n)\n```\n\n```text\nkept\n```\n"
    )
    page = tmp_path / "page.md"
    page.write_text(template.format("stale", "stale"), encoding="utf-8")
    assert run_examples(page) == template.format("2", "3\n...")


@pytest.mark.usefixtures("empty_folder")
@pytest.mark.parametrize("line", ["mlaudit scores absent.csv", "mlaudit demo --out a>=1"])
def test_a_command_that_would_not_run_as_pasted_fails(line, tmp_path):
    page = tmp_path / "page.md"
    page.write_text(f"```sh\n{line}\n```\n", encoding="utf-8")
    with pytest.raises(AssertionError, match=line):
        run_examples(page)


@pytest.mark.parametrize("page", TUTORIALS, ids=lambda page: page.name)
def test_each_notebook_agrees_with_its_page(page):
    saved = page.with_suffix(".ipynb").read_text(encoding="utf-8")
    assert saved == notebook(page), "run `make docs`"


@pytest.mark.usefixtures("empty_folder")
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


def test_every_finding_is_documented():
    codes = {
        key.split(".")[1] for key in catalog("en") if re.fullmatch(r"finding\.\w+\.title", key)
    }
    rows = re.findall(r"^\| `(\w+)` \|", (DOCS / "findings.md").read_text(encoding="utf-8"), re.M)
    assert set(rows) == codes
