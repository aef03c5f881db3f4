"""The quick models with which the checks measure a suspected fault."""

from __future__ import annotations

from typing import Any

from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression


def proxy_classifiers(seed: int, linear: bool) -> list[Any]:
    """The quick models of the checks."""
    forest = RandomForestClassifier(50, random_state=seed)
    return [forest, LogisticRegression(max_iter=200)] if linear else [forest]
