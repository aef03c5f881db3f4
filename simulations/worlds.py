"""Score distributions whose true metrics are known."""

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
from scipy.optimize import brentq
from scipy.special import ndtr, ndtri

SHAPES = ("binormal", "wide positives", "narrow positives", "skewed", "ordinal", "mixture")
_SPREAD = {"wide positives": 2.0, "narrow positives": 0.5}
_HIDDEN_SHARE = 0.15
_GRID = np.linspace(-14, 24, 38_001)


@dataclass(frozen=True)
class World:
    """Negatives are standard normal. ``shift`` moves the positives, in a way set by ``shape``."""

    shape: str
    shift: float

    @property
    def _steps(self):
        return self.shift / 2 + np.array([-1.2, -0.4, 0.4, 1.2])

    def scores(self, truth, noise):
        """Turn standard normal noise into scores; correlated noise gives correlated scores."""
        if self.shape == "skewed":  # exponential scores, on the scale where negatives are normal
            moved = -ndtri(np.maximum(ndtr(-noise) ** np.exp(self.shift), 1e-300))
        elif self.shape == "mixture":  # the positives' lowest ranks look just like negatives
            rank = ndtr(noise)
            hidden = ndtri(np.minimum(rank / _HIDDEN_SHARE, 1 - 1e-12))
            plain = ndtri(np.clip((rank - _HIDDEN_SHARE) / (1 - _HIDDEN_SHARE), 1e-12, 1 - 1e-12))
            moved = np.where(rank < _HIDDEN_SHARE, hidden, plain + self.shift)
        else:
            moved = self.shift + _SPREAD.get(self.shape, 1.0) * noise
        scores = np.where(truth, moved, noise)
        return np.searchsorted(self._steps, scores) * 1.0 if self.shape == "ordinal" else scores

    def draw(self, rng, positives, prevalence, stratified=True, models=None):
        """Unless ``stratified``, the number of positives varies around ``positives``.

        With ``models``, a row of scores for each of that many equal, correlated models.
        """
        rows = round(positives / prevalence)
        truth = np.arange(rows) < positives if stratified else rng.random(rows) < prevalence
        noise = rng.standard_normal(rows)
        if models is not None:
            noise = (noise + rng.standard_normal((models, rows))) / np.sqrt(2)
        return truth, self.scores(truth, noise)

    @cache  # noqa: B019
    def curve(self):
        """Thresholds from the top down, with the exact false and true positive rates at each."""
        at = np.r_[-np.inf, self._steps] if self.shape == "ordinal" else np.r_[-np.inf, _GRID]
        fpr = ndtr(-at)
        tpr = ndtr((self.shift - at) / _SPREAD.get(self.shape, 1.0))
        if self.shape == "skewed":
            tpr = fpr ** np.exp(-self.shift)
        if self.shape == "mixture":
            tpr = _HIDDEN_SHARE * fpr + (1 - _HIDDEN_SHARE) * tpr
        thresholds = np.arange(5.0) if self.shape == "ordinal" else at
        return np.r_[np.inf, thresholds[::-1]], np.r_[0, fpr[::-1]], np.r_[0, tpr[::-1]]

    @cached_property
    def auc(self):
        _, fpr, tpr = self.curve()
        return float(np.trapezoid(tpr, fpr))

    def average_precision(self, prevalence):
        _, fpr, tpr = self.curve()
        flagged = np.maximum(prevalence * tpr + (1 - prevalence) * fpr, 1e-300)
        return float(np.diff(tpr) @ (prevalence * tpr / flagged)[1:])

    def at_recall(self, recall, prevalence):
        """The highest threshold that reaches ``recall``, and the true metrics there."""
        thresholds, fpr, tpr = self.curve()
        at = min(np.searchsorted(tpr, recall), len(tpr) - 2)
        tp, fp = prevalence * tpr[at], (1 - prevalence) * fpr[at]
        fn, tn = prevalence - tp, 1 - prevalence - fp
        return thresholds[at], {
            "recall": tpr[at],
            "precision": tp / (tp + fp),
            "f1": 2 * tp / (2 * tp + fp + fn),
            "mcc": (tp * tn - fp * fn) / np.sqrt((tp + fp) * (tp + fn) * (tn + fp) * (tn + fn)),
        }


@cache
def world(shape, auc):
    """The world of this shape with this AUC. A mixture cannot pass 0.925, and stops at 0.92."""
    auc = min(auc, 0.92) if shape == "mixture" else auc
    return World(shape, brentq(lambda shift: World(shape, shift).auc - auc, -1, 8))
