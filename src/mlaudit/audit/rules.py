"""Which threshold rule each model follows."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from mlaudit.core.counts import Cost
from mlaudit.messages import InputError
from mlaudit.stats.thresholds import Rule, parse_rule


@dataclass(frozen=True)
class Rules:
    shared: Rule | None = None
    own: dict[str, Rule] = field(default_factory=dict)
    """By model, in place of the shared rule."""

    def __bool__(self) -> bool:
        return bool(self.shared or self.own)

    def of(self, model: str) -> Rule | None:
        return self.own.get(model, self.shared)

    @property
    def costs(self) -> tuple[Cost, Cost] | None:
        """Of a false positive and a false negative. All models share them."""
        found = {rule.costs for rule in (self.shared, *self.own.values()) if rule and rule.costs}
        if len(found) > 1:
            raise InputError("rules.other_costs")
        return next(iter(found), None)

    @property
    def amounts(self) -> list[str]:
        """The columns that the costs name."""
        return list(dict.fromkeys(cost for cost in self.costs or () if isinstance(cost, str)))

    def check(self, models: Collection[str]) -> None:
        for name, rule in self.own.items():
            if name not in models:
                text = f"{name}={rule.text}"
                raise InputError("rules.no_such_model", text=text, name=name, known=list(models))


def parse_rules(given: Any, level: float) -> Rules:
    """From a rule, ``NAME=RULE``, a list of those, or a dict by name."""
    pairs: list[tuple[str | None, Rule]]
    if isinstance(given, Mapping):
        pairs = [(str(name), parse_rule(rule, level)) for name, rule in given.items()]
    else:
        items = given if isinstance(given, list | tuple) else [given]
        pairs = [_named(item, level) for item in items if item is not None]
    rules: dict[str | None, Rule] = {}
    for name, rule in pairs:
        if name in rules:
            raise InputError("rules.shared_twice" if name is None else "rules.twice", name=name)
        rules[name] = rule
    shared = rules.pop(None, None)
    return Rules(shared, {str(name): rule for name, rule in rules.items()})


def _named(item: Any, level: float) -> tuple[str | None, Rule]:
    """Rules have equals signs of their own, so the whole text is tried as a rule first."""
    try:
        return None, parse_rule(item, level)
    except InputError as error:
        if error.message.key == "stats.threshold_unknown":
            for sign in re.finditer(r"(?<![<>])=", str(item)):
                with suppress(InputError):
                    return item[: sign.start()].strip(), parse_rule(item[sign.end() :], level)
        raise
