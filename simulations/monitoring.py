"""Do steady months stay quiet, and is a real change found and put down to the right cause?"""

from statistics import NormalDist

import numpy as np
import polars as pl

from mlaudit import audit_scores
from simulations.harness import Claim, Study, covers, grid

_ALARMS = ("sample_drop", "score_drift", "column_drift", "outcome_drift")
_NORMAL = NormalDist()


def _year(rng, rows, prevalence, dates, columns, auc=0.8, last_auc=0.8):
    """Twelve months of binormal scores, with numbers, a flag and a category beside them."""
    month = np.repeat(np.arange(12), rows)
    truth = rng.random(len(month)) < prevalence
    gap = 2**0.5 * np.where(month == 11, _NORMAL.inv_cdf(last_auc), _NORMAL.inv_cdf(auc))
    day = 0 * month if dates == "months" else rng.integers(0, 28, len(month))
    table = {f"x{place}": rng.normal(size=len(month)) for place in range(columns - 2)}
    table["flag"] = rng.random(len(month)) < 0.05
    table["region"] = np.array([*"abcdefgh"])[rng.geometric(0.4, len(month)).clip(max=8) - 1]
    score = rng.normal(size=len(month)) + gap * (truth - prevalence)
    if dates == "days that differ":
        score += 0.3 * rng.normal(size=12 * 28)[month * 28 + day]
        table["x0"] += 0.5 * rng.normal(size=12 * 28)[month * 28 + day]
    date = (np.datetime64("2024-01") + month).astype("datetime64[D]") + day
    return pl.DataFrame({"y": truth, "score": score, "date": date, **table}), month


def _audit(table, **options):
    return audit_scores(table, "y", score="score", diagnose=True, jobs=1, **options)


def steady_trial(rng, rows, dates, columns):
    table, _ = _year(rng, rows, 0.2, dates, columns)
    found = {finding.code for finding in _audit(table, time="date").findings}
    return {code: code in found for code in _ALARMS}


def change_trial(rng, prevalence, dates):
    """Only the last month differs, which is the hardest fall to find."""
    table, month = _year(rng, 5000, prevalence, dates, 10, last_auc=0.75)
    audit = _audit(table.with_columns(table["x3"] + 0.5 * (month == 11)), time="date")
    found = {finding.code: finding for finding in audit.findings}
    return {
        "fall": "sample_drop" in found and "2024-12" in found["sample_drop"].evidence["samples"],
        "shift": "column_drift" in found and audit.drift()["column"][0] == "x3",
    }


def cause_trial(rng, cause):
    """The score follows the risk only where ``x`` is low, so moving ``x`` alone costs AUC."""
    later = np.arange(10_000) >= 5000
    x = rng.normal(size=len(later)) + 0.8 * later * (cause != "relation")
    score, bystander = rng.normal(size=(2, len(later)))
    slope = np.where(x < 0.3, 2.5, 0.3) * np.where(later & (cause != "inputs"), 0.4, 1)
    truth = rng.random(len(later)) < 1 / (1 + np.exp(1 - slope * score))
    columns = {"x": x, "bystander": bystander + 0.6 * later * (cause == "relation")}
    table = pl.DataFrame({"y": truth, "score": score, "later": later, **columns})
    drop = _audit(table, sample="later").record.samples[1].models["score"].drop
    return {"right": drop is not None and drop.cause.replace("despite", "relation") == cause}


def interval_trial(rng, rows, shift):
    later = np.arange(2 * rows) >= rows
    logit = rng.normal(size=2 * rows) + shift * later - 1.5
    risk = 1 / (1 + np.exp(-logit))
    sample = audit_scores(rng.random(2 * rows) < risk, risk, sample=later).record.samples[1]
    edges = np.array([_NORMAL.inv_cdf(tenth / 10) for tenth in range(1, 10)])
    shares = np.diff([0, *map(_NORMAL.cdf, edges - shift), 1])
    figures = sample.models["model"]
    return {
        "psi": covers(figures.scores.psi, ((shares - 0.1) * np.log(shares / 0.1)).sum()),
        "observed_over_expected": covers(figures.metrics["observed_over_expected"], 1),
    }


def _quiet(rows):
    return [Claim(f"12 steady months of {rows} rows: {c}", c, "max", most=0.06) for c in _ALARMS]


STUDIES = {
    "steady-months": Study(
        steady_trial,
        grid(rows=(200,), dates=("months", "days", "days that differ"), columns=(20,)),
        300,
        _quiet("200"),
    ),
    "steady-large-months": Study(
        steady_trial,
        grid(rows=(100_000,), dates=("months", "days that differ"), columns=(4,)),
        50,
        _quiet("100,000"),
    ),
    "changed-month": Study(
        change_trial,
        grid(prevalence=(0.1, 0.2, 0.5), dates=("months", "days")),
        100,
        [
            Claim(
                "5,000 rows a month, 20% or 50% positive: a fall of 0.05 in AUC is found",
                "fall",
                "min",
                least=0.9,
                where=lambda setting: setting["prevalence"] > 0.1,
            ),
            Claim(
                "The same with 10% positive",
                "fall",
                "min",
                least=0.9,
                where=lambda setting: setting["prevalence"] == 0.1,
            ),
            Claim(
                "A shift of half a deviation is found and ranks first", "shift", "min", least=0.9
            ),
        ],
    ),
    "cause-of-a-fall": Study(
        cause_trial,
        grid(cause=("inputs", "relation", "both")),
        100,
        [Claim("A fall is put down to the right cause", "right", "min")],
    ),
    "sample-intervals": Study(
        interval_trial,
        grid(rows=(200, 2000), shift=(0, 0.3, 1.0)),
        1000,
        [
            Claim(f"{key}: worst coverage", key, "min", least=0.92)
            for key in ("psi", "observed_over_expected")
        ],
    ),
}
