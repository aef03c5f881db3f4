import ast
import fnmatch
import pickle
import re
import shlex
import shutil
import string
import subprocess
import sys
import tomllib
from collections import Counter
from pathlib import Path

import pytest
from jinja2 import Environment, nodes

from mlaudit import messages
from mlaudit.cli.parser import make_parser
from mlaudit.core.formulas import METRICS
from mlaudit.fitting.built_in import NAMES as NAMES_OF_MODELS
from mlaudit.messages import InputError, Message, catalog
from mlaudit.report.text import split_code

SOURCE = Path(messages.__file__).parents[1]
TAKE_A_KEY = {"InputError", "Message", "say", "warn"}


def placeholders(template):
    return {name for _, name, _, _ in string.Formatter().parse(template) if name is not None}


def test_catalogs_have_the_same_keys_and_placeholders():
    english, chinese = catalog("en"), catalog("zh")
    assert english.keys() == chinese.keys()
    assert [k for k in english if placeholders(english[k]) != placeholders(chinese[k])] == []


def test_no_key_is_defined_in_two_files():
    keys = Counter(
        key
        for file in Path(messages.__file__).with_name("en").glob("*.toml")
        for key, _ in messages._flatten(tomllib.loads(file.read_text(encoding="utf-8")))
    )
    assert [key for key, count in keys.items() if count > 1] == []


def test_every_metric_has_a_name_and_a_meaning():
    wanted = {f"metric.{key}.{part}" for key in METRICS for part in ("name", "meaning")}
    assert wanted <= catalog("en").keys()


def test_an_error_crosses_processes_and_keeps_the_users_text_as_it_is():
    error = InputError("error.language", lang="{x} --y", known=["en", "zh"])
    copy = pickle.loads(pickle.dumps(error))
    assert str(copy) == 'There is no language "{x} --y". The languages are en and zh.'


def patterns(node):
    """The keys that an expression may give, with * for what is only known when it runs."""
    match node:
        case ast.Constant(value=str(key)) | nodes.Const(value=str(key)):
            return [key]
        case ast.JoinedStr(values=parts) | nodes.Concat(nodes=parts):
            return ["".join(part.value if patterns(part) else "*" for part in parts)]
        case ast.IfExp(body=one, orelse=other) | nodes.CondExpr(expr1=one, expr2=other):
            return patterns(one) + patterns(other)
    return []


def keys_in_python(file):
    tree = ast.parse(file.read_text(encoding="utf-8"))
    for node in ast.walk(tree):
        match node:
            case ast.Call(func=ast.Name(id=name) | ast.Attribute(attr=name), args=[first, *rest]):
                if name in TAKE_A_KEY and ast.unparse(node.func) != "warnings.warn":
                    yield from patterns(first)
                elif name == "Finding" and rest:
                    yield from (f"finding.{code}.title" for code in patterns(first))
            case ast.Assign(targets=[ast.Name(id="key" | "tag")], value=value):
                yield from (key for key in patterns(value) if re.match(r"[a-z]+\.", key))
            case ast.Subscript(value=ast.Name(id="words") | ast.Attribute(attr="words"), slice=key):
                yield from patterns(key)


def keys_in_template(file):
    for call in Environment().parse(file.read_text(encoding="utf-8")).find_all(nodes.Call):
        if "say" in (getattr(call.node, "name", None), getattr(call.node, "attr", None)):
            yield from patterns(call.args[0])


def test_every_key_in_the_code_and_the_templates_exists():
    used = {
        (key, file.name)
        for glob, find in [("*.py", keys_in_python), ("*.html", keys_in_template)]
        for file in SOURCE.rglob(glob)
        for key in find(file)
    }
    assert {("verdict.headline.*", "verdict.py"), ("report.title", "report.html")} <= used
    assert sorted(use for use in used if not fnmatch.filter(catalog("en"), use[0])) == []


def test_values_of_flags_are_quoted_for_pasting():
    careless = re.compile(r"--[a-z-]+[ =]\W?\{\w+:q\}")
    for lang in messages.LANGUAGES:
        assert [key for key, text in catalog(lang).items() if careless.search(text)] == []


NAMES = [
    "plain", "two  words", "退款 金额", "a&b|c>d", "it's", 'say "x"', "$HOME", "`echo x`", "a!b",
    "5%", "%PATH%", "back\\", "a\\\\b", "a\\b", "-x", "--json", "line\nbreak", "tab\t'", "“a”",
    "$a’;b", "*", "~", "{0}", "a\u202eb", "",
]  # fmt: skip


def remedy(name, lang="en", **how):
    return Message("finding.target_leak.remedy", column=name).render(lang, **how)


@pytest.mark.skipif(not shutil.which("bash"), reason="needs bash")
@pytest.mark.parametrize("platform", ["linux", "win32"])
def test_a_pasted_value_reaches_the_command_as_it_is(monkeypatch, platform):
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", platform)
        flags = [split_code(remedy(name, lang))[1] for name in NAMES for lang in ("en", "zh")]
    script = "\n".join(f"printf '%s\\0' {flag}; printf '\\1'" for flag in flags)
    output = subprocess.run(["bash"], input=script.encode(), capture_output=True, check=True).stdout
    parser = make_parser("en")
    for place, line in enumerate(output.decode().split("\0\1")[:-1]):
        arguments = ["models", "t.csv", "--target", "y", *line.split("\0")]
        assert parser.parse_args(arguments).drop == [NAMES[place // 2]]
    assert place == len(flags) - 1


def test_ordinary_values_get_the_quotes_that_every_shell_reads():
    for name in "plain", "退款 金额", "a&b|c>d", "it's", "5%":
        assert f'--drop "{name}"' in remedy(name)
    assert shlex.split(split_code(remedy("a!b"))[1]) == ["--drop", "a!b"]


def test_values_of_keywords_are_python_literals():
    for name in NAMES:
        keyword, _, literal = split_code(remedy(name, keywords=True))[1].partition("=")
        assert (keyword, ast.literal_eval(literal)) == ("drop", name)


@pytest.mark.parametrize("lang", messages.LANGUAGES)
def test_a_value_that_a_message_suggests_is_a_python_literal_too(lang):
    class Anything(dict):
        def __missing__(self, key):
            return 2

    known = {*METRICS, *NAMES_OF_MODELS, "top_3_accuracy", "youden", "tab", "space"}
    suggested = {}
    for key, template in catalog(lang).items():
        for flag, word in re.findall(r"--([a-z-]+) (\w+)", template, re.ASCII):
            if word in known and not key.startswith(("help.", "cli.")):
                message = Message(key)
                message.values = Anything()
                suggested[flag, word] = message.render(lang, keywords=True)
                assert f'="{word}"' in suggested[flag, word], key
    assert 'models="boosting"' in suggested["model", "boosting"]


def test_a_flag_that_is_no_keyword_stays_a_flag():
    assert "--save-model FILE" in str(InputError("model.not_saved_model", path="a", type="dict"))
    assert "model=NAME" in str(InputError("gate.against_itself", name="a"))


def test_long_lists_are_cut_short():
    text = Message("error.language", lang="x", known=list(range(100))).render()
    assert text.endswith("10, 11 and 88 more.")
