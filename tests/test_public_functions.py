"""Every function of ``mlaudit.metrics`` and ``mlaudit.stats`` is typed and documented."""

import doctest
import inspect
import re
import typing

import pytest

from mlaudit import metrics, stats

PUBLIC = [getattr(module, name) for module in (metrics, stats) for name in module.__all__]
pytestmark = pytest.mark.parametrize(
    "function", list(filter(inspect.isfunction, PUBLIC)), ids=lambda function: function.__name__
)


def test_the_docstring_lists_the_arguments_and_the_result(function):
    sections = re.search(
        r"\nArgs:\n(.+)\nReturns:\n.+\nExamples:\n", inspect.getdoc(function), re.S
    )
    assert sections
    listed = re.findall(r"^    \**(\w+): \S", sections[1], re.M)
    assert listed == list(inspect.signature(function).parameters)


def test_the_example_runs(function):
    (example,) = doctest.DocTestFinder().find(function)
    failed, attempted = doctest.DocTestRunner().run(example)
    assert attempted and not failed


def test_no_argument_or_result_is_untyped(function):
    for variant in (function, *typing.get_overloads(function)):
        hints = typing.get_type_hints(variant)
        assert hints.keys() == {*inspect.signature(variant).parameters, "return"}
        assert not re.search(r"\b(Any|Values)\b", str(inspect.signature(variant)))
        assert typing.Any not in hints.values()


def test_overloads_take_every_argument(function):
    for variant in typing.get_overloads(function):
        hints = typing.get_type_hints(variant)
        (options,) = typing.get_args(hints.pop("options"))
        assert {*hints, *options.__annotations__} == function.__annotations__.keys()
