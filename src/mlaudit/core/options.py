"""Handing an audit's arguments to the steps that use them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import fields
from typing import Any

Arguments = Mapping[str, Any]
"""Those of ``audit_models`` or ``audit_scores``, by name."""


def options_for(kind: type, arguments: Arguments) -> dict[str, Any]:
    """The arguments that a step's dataclass of options has a field for."""
    return {field.name: arguments[field.name] for field in fields(kind) if field.name in arguments}
