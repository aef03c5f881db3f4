"""Whatever is added to the interface gets a benchmark."""

import inspect
import re
from pathlib import Path

import pytest

import mlaudit
from benchmarks import __main__ as runner
from benchmarks import flags
from benchmarks.harness import Row
from mlaudit.cli.parser import COMMANDS

FOLDER = Path(runner.__file__).parent
SUITES_OF = {
    "demo": ["commands"],
    "models": ["models", "formats"],
    "scores": ["flags", "formats", "commands", "large"],
    "predict": ["predict", "formats"],
    "report": ["commands"],
    "gate": ["commands"],
}


def words_of(*suites):
    sources = ((FOLDER / f"{suite}.py").read_text("utf-8") for suite in suites)
    return set(re.findall(r"--[\w-]+|\w+", " ".join(sources)))


@pytest.mark.parametrize("command", COMMANDS)
def test_every_flag_is_in_a_benchmark(command):
    given = {flag for section in COMMANDS[command].values() for flag in section if flag[0] == "-"}
    assert given - {"--lang"} - words_of(*SUITES_OF[command]) == set()


def test_every_function_and_method_is_in_a_benchmark():
    members = [
        (name, getattr(owner, name)) for owner in (mlaudit, mlaudit.stats) for name in owner.__all__
    ]
    names = {
        name
        for name, member in [*members, *vars(mlaudit.Audit).items()]
        if inspect.isfunction(member) and not name.startswith("_")
    }
    assert names - words_of("statistics", "methods") == set()


def test_every_flag_case_is_a_valid_command():
    for words in flags.CASES:
        assert flags.audit(words, None).keywords.keys() > {"join"}


def test_a_failing_case_does_not_stop_the_suite(monkeypatch, capsys):
    cases = [("broken", lambda: 1 / 0), ("sound", lambda: [Row("sound work", 1, "a peer", 3)])]
    monkeypatch.setattr(flags, "cases", lambda: cases)
    assert runner.run_suite("flags", "")
    printed = capsys.readouterr().out
    assert "FAILED: broken" in printed
    assert "sound work" in printed


def test_a_failing_suite_does_not_stop_the_others(capfd):
    assert runner.run_suites(["absent", "predict"], ["--only=no such case"])
    printed = capfd.readouterr().out
    assert re.search(r"\| absent \| [\d.]+ \| FAILED \|", printed)
    assert re.search(r"\| predict \| [\d.]+ \|  \|", printed)
