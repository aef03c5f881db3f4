"""How a claim is stated, run and judged."""

import math
import warnings
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from itertools import product

import numpy as np


@dataclass(frozen=True)
class Study:
    """``trial(rng, **setting)`` returns named outcomes, which are averaged for each setting."""

    trial: Callable[..., dict]
    settings: list[dict]
    runs: int
    claims: list["Claim"]
    needs: str | None = None
    """A package that it cannot run without."""


@dataclass(frozen=True)
class Claim:
    title: str
    outcome: str
    over: str
    """How the settings are summed up: min, max or mean."""
    least: float | None = None
    most: float | None = None
    where: Callable[[dict], bool] = lambda setting: True
    per: str | None = None
    """Another outcome to divide by. ``NAME spread`` is the width of a 95% normal range of NAME."""


@dataclass(frozen=True)
class Result:
    claim: Claim
    value: float
    error: float
    """The simulation's standard error."""
    settings: int
    worst: dict | None

    def misses(self, errors=0):
        least, most, slack = self.claim.least, self.claim.most, errors * self.error
        too_low = least is not None and not self.value + slack >= least
        return too_low or (most is not None and not self.value - slack <= most)


def run_setting(trial, setting, runs):
    """Each outcome's mean and its standard error. The setting itself is the seed."""
    rng = np.random.default_rng(zlib.crc32(repr(setting).encode()))
    outcomes = {}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for _ in range(runs):
            for name, value in trial(rng, **setting).items():
                outcomes.setdefault(name, []).append(float(value))
    means = {name: (np.mean(v), np.std(v) / math.sqrt(len(v))) for name, v in outcomes.items()}
    return means | {
        f"{name} spread": (3.92 * np.std(v), 3.92 * means[name][1] / math.sqrt(2))
        for name, v in outcomes.items()
    }


def _ratio(mean, claim):
    """The outcome and its error; a spread is itself noisy."""
    (value, error), (per, per_error) = mean[claim.outcome], mean.get(claim.per, (1, 0))
    noise = value * per_error / per if (claim.per or "").endswith(" spread") else 0
    return value / per, math.hypot(error, noise) / per


def judge(claim, settings, means):
    found = [
        (*_ratio(mean, claim), setting)
        for setting, mean in zip(settings, means, strict=True)
        if claim.outcome in mean and claim.where(setting)
    ]
    if not found:
        return None
    if claim.over == "mean":
        values, errors, _ = zip(*found, strict=True)
        return Result(claim, np.mean(values), math.hypot(*errors) / len(found), len(found), None)
    value, error, setting = {"min": min, "max": max}[claim.over](found, key=lambda one: one[0])
    return Result(claim, value, error, len(found), setting)


def run_study(study, *, share=1.0, every=1, mapper=map):
    """``share`` of the runs, on ``every``-th setting."""
    settings = study.settings[::every]
    runs = [max(int(study.runs * share), 1)] * len(settings)
    means = list(mapper(run_setting, [study.trial] * len(settings), settings, runs))
    return [found for claim in study.claims if (found := judge(claim, settings, means))]


def grid(**axes):
    return [dict(zip(axes, values, strict=True)) for values in product(*axes.values())]


def covers(estimate, truth):
    return estimate.low <= truth <= estimate.high
