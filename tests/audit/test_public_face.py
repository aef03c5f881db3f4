"""What an editor shows of a finished audit: real types, and docstrings whose examples run."""

import doctest
import inspect
import re

import matplotlib
import pytest

import mlaudit
from mlaudit.audit.gate import Gate

MEMBERS = {
    f"Audit.{name}": getattr(member, "fget", member)
    for name, member in inspect.getmembers(mlaudit.Audit)
    if not name.startswith("_")
}
FUNCTIONS = MEMBERS | {name: getattr(mlaudit, name) for name in ("load", "load_model", "gate")}
DOCUMENTED = FUNCTIONS | {"Audit": mlaudit.Audit, "Gate": Gate}
JSON = "dict[str, Any]"  # Anything narrower would make each lookup in it a type error.


@pytest.mark.parametrize("name", DOCUMENTED)
def test_each_has_an_example_that_runs_alone(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    matplotlib.use("agg")
    text = inspect.getdoc(DOCUMENTED[name]) or ""
    example = doctest.DocTestParser().get_doctest(text, {}, name, None, 0)
    failed, attempted = doctest.DocTestRunner().run(example)
    assert "Examples:" in text and attempted and not failed


@pytest.mark.parametrize("name", FUNCTIONS)
def test_each_argument_and_result_is_typed_and_described(name):
    signature, text = inspect.signature(FUNCTIONS[name]), inspect.getdoc(FUNCTIONS[name])
    parameters = [each for each in signature.parameters.values() if each.name != "self"]
    for annotation in signature.return_annotation, *(each.annotation for each in parameters):
        assert annotation is not inspect.Signature.empty
        assert not re.search(r"\bAny\b", annotation) or (name, annotation) == (
            "Audit.to_dict",
            JSON,
        )
    for each in parameters:
        assert each.kind not in (each.VAR_KEYWORD, each.VAR_POSITIONAL)
        assert f"\n    {each.name}: " in text
    is_property = isinstance(getattr(mlaudit.Audit, name.removeprefix("Audit."), None), property)
    assert is_property or "Returns:" in text


@pytest.mark.parametrize(
    "name", ["leaderboard", "fold_scores", "comparisons", "per_class", "subgroups"]
)
def test_a_frames_columns_are_all_described(name):
    audit = mlaudit.audit_scores([0, 0, 1, 1] * 5, [1, 3, 2, 4] * 5)
    method, metrics = getattr(audit, name), audit.models[audit.verdict.best].reported.metrics
    assert [
        c for c in method().columns if f"``{c}``" not in method.__doc__ and c not in metrics
    ] == []


def test_scikit_learns_keywords_are_answered_with_ours():
    y = [0, 0, 1, 1] * 25
    with pytest.raises(TypeError, match="Use seed= instead"):
        mlaudit.audit_models([[value] for value in y], y, random_state=0)
    with pytest.raises(TypeError, match="Use jobs= instead"):
        mlaudit.audit_scores(y, y, n_jobs=2)


def test_an_audit_speaks_the_language_that_it_was_given():
    y, scores = [0, 0, 1, 1] * 25, [1, 3, 2, 4] * 25
    chinese, english = (mlaudit.audit_scores(y, scores, lang=lang) for lang in ("zh", "en"))
    assert "正类" in str(chinese) and str(english).isascii()
    assert chinese.to_dict() == english.to_dict()
    with pytest.raises(mlaudit.InputError):
        mlaudit.audit_scores(y, scores, lang="fr")
