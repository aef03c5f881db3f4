"""The mean of several models' probabilities: as a classifier, and from predictions at hand."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, clone

from mlaudit.core.predictions import Output
from mlaudit.core.types import Floats, Values
from mlaudit.fitting.fitted import most_probable
from mlaudit.fitting.fold import Fit
from mlaudit.fitting.training import weight_keyword


class Blend(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Soft voting. Unlike ``VotingClassifier``, it can pass weights to a pipeline."""

    def __init__(self, members: dict[str, Any]) -> None:
        self.members = members

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        self.members_ = {name: clone(member) for name, member in self.members.items()}
        for member in self.members_.values():
            keyword = None if sample_weight is None else weight_keyword(member)
            member.fit(X, y, **({keyword: sample_weight} if keyword else {}))
        self.classes_, self.n_features_in_ = np.unique(y), X.shape[1]
        return self

    def predict_proba(self, X: Any) -> Floats:
        return _mean(member.predict_proba(X) for member in self.members_.values())

    def predict(self, X: Any) -> Values:
        shares = self.predict_proba(X)
        return self.classes_[most_probable(shares[:, 1] if shares.shape[1] == 2 else shares)]


def blend_fits(members: Sequence[Fit]) -> Fit:
    """What fitting the blend on the members' split would give."""

    def blended(outputs: list[Any]) -> Output:
        shares = _mean(output.probabilities for output in outputs)
        return Output(most_probable(shares), None, shares)

    samples = [fit.train_sample for fit in members]
    on_train = None if samples[0] is None else blended(samples)
    return Fit(blended([fit.test for fit in members]), on_train, [], members[0].environment)


def _mean(matrices: Iterable[Floats]) -> Floats:
    """Holds one of them at a time, since each may be large."""
    total: Any = 0
    for count, matrix in enumerate(matrices, 1):  # noqa: B007
        total += matrix
    return np.divide(total, count, out=total)  # type: ignore[no-any-return]
