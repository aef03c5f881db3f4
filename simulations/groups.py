"""Do equal groups and sound models stay quiet, and is a slice that really fails found?"""

import numpy as np
import polars as pl
from scipy.special import expit

from mlaudit import audit_scores
from simulations.harness import Claim, Study, covers, grid


def _found(audit, code):
    return any(finding.code == code for finding in audit.findings)


def equal_groups_trial(rng, rows, columns, prevalence):
    risk = expit(1.5 * rng.normal(size=rows) + 1.3 * np.log(prevalence / (1 - prevalence)))
    sizes = rng.choice([2, 3, 5], columns)
    by = {f"c{at}": rng.choice(k, rows, p=rng.dirichlet([2] * k)) for at, k in enumerate(sizes)}
    return {
        "subgroup_gap": _found(audit_scores(rng.random(rows) < risk, risk, by=by), "subgroup_gap")
    }


def shared_units_trial(rng, units, levels, shift):
    """Scores that move with time or the site. The first level's are lower by ``shift``."""
    rows = 6000
    day, site = rng.integers(360, size=rows), rng.integers(12, size=rows)
    level = rng.integers(levels, size=rows)
    effect = 2.0 * (day / 360 - 0.5) if "trend" in units else 0.7 * rng.normal(size=12)[site]
    if units == "trend, changing mix":
        level = np.where(rng.random(rows) < 0.6 * day / 360, 0, level)
    elif units == "trend, own months":
        effect = effect + 0.4 * rng.normal(size=(levels, 12))[level, day // 30]
    elif units == "sites, own effects":
        effect = effect + 0.4 * rng.normal(size=(levels, 12))[level, site]
    elif units == "sites, all but one level":
        level = np.where(rng.random(rows) < 0.5, 0, level)
        effect = 0.4 * effect * (level > 0)
    elif "themselves" in units:
        effect, site = 0.0, level
    truth = rng.random(rows) < 0.4
    score = 1.5 * truth + rng.normal(size=rows) + effect - shift * (level == 0) - 0.75
    table = pl.DataFrame({"y": truth, "score": score, "level": level, "site": site})
    table = table.with_columns(day=np.datetime64("2024-01-01") + day)
    options = {"fold" if "folds" in units else "groups": "site"}
    if "trend" in units:
        options = {"time": "day", "period": "quarter"}
    rule = "youden" if "themselves" in units else 0
    audit = audit_scores(table, "y", score="score", by="level", threshold=rule, **options)
    return {"subgroup_gap": _found(audit, "subgroup_gap")}


def ratio_trial(rng, rows, rates):
    """``rows`` in each group, of which half are positive. Either class is flagged at ``rates``."""
    group = np.repeat(np.arange(len(rates)), rows)
    flagged = rng.random(len(group)) < np.array(rates)[group]
    audit = audit_scores(rng.random(len(group)) < 0.5, pred=flagged, by=group)
    groups = audit.record.subgroups[0].groups
    return {
        key: np.mean(
            [
                covers(g.ratios[key], rate / max(rates))
                for g, rate in zip(groups, rates, strict=True)
            ]
        )
        for key in ("selection_rate", "recall")
        if all(key in g.ratios for g in groups)
    }


def _table(rng, rows, prevalence):
    """Ten columns, on six of which the risk depends; and the 5% of the rows in one slice."""
    table = {f"x{place}": rng.normal(size=rows) for place in range(6)}
    table["age"] = rng.integers(18, 86, rows)
    table["region"] = rng.choice(["north", "south", "east", "west", "centre"], rows)
    table["plan"] = rng.choice(["basic", "plus", "pro"], rows, p=[0.7, 0.2, 0.1])
    table["member"] = rng.random(rows) < 0.3
    logit = table["x0"] + 0.8 * table["x1"] * (table["x2"] > -1) + 1.2 * table["member"] - 0.4
    logit += (table["age"] - 50) / 40 + 0.5 * (table["plan"] == "pro")
    inside = (table["region"] == "south") & (table["age"] < 35)
    return table, logit + 1.3 * np.log(prevalence / (1 - prevalence)), inside


def sound_model_trial(rng, rows, prevalence, kind):
    table, logit, inside = _table(rng, rows, prevalence)
    options = {}
    if kind == "with a harder slice":
        logit = np.where(inside, 0.1 * rng.normal(size=rows), logit)
    truth = rng.random(rows) < expit(logit)
    if kind == "grouped":  # Each customer's rows are copies.
        table = {name: np.repeat(cells[::5], 5) for name, cells in table.items()}
        truth, logit, options["groups"] = (
            *(np.repeat(c[::5], 5) for c in (truth, logit)),
            np.arange(rows) // 5,
        )
    elif kind == "weighted":
        options["weight"] = rng.lognormal(size=rows) * np.where(truth, 1, 3)
    score = np.exp(logit) if kind == "no probabilities" else expit(logit)
    frame = pl.DataFrame({**table, "y": truth, "score": score})
    audit = audit_scores(frame, "y", score="score", diagnose=True, jobs=1, **options)
    return {"weak_slice": _found(audit, "weak_slice")}


def weak_slice_trial(rng, prevalence, useless):
    table, logit, inside = _table(rng, 10_000, prevalence)
    truth, score = rng.random(len(logit)) < expit(logit), expit(logit)
    others = {"shuffled": rng.permutation(score), "uniform": rng.random(len(score))}
    frame = pl.DataFrame({**table, "y": truth, "score": np.where(inside, others[useless], score)})
    slices = audit_scores(frame, "y", score="score", diagnose=True, jobs=1).record.slices
    return {
        "first": bool(slices) and {*slices[0].columns} == {"region", "age"},
        "more": len(slices) > 1,
    }


_KINDS = ("plain", "with a harder slice", "no probabilities", "grouped", "weighted")
_SHARED = ("trend", "sites", "the sites themselves", "the folds themselves")
_UNSHARED = (
    *("trend, changing mix", "trend, own months"),
    *("sites, own effects", "sites, all but one level"),
)
STUDIES = {
    "shared-units": Study(
        shared_units_trial,
        grid(units=_SHARED + _UNSHARED, levels=(2, 5), shift=(0,))
        + grid(units=_SHARED, levels=(2, 5), shift=(0.6,)),
        100,
        [
            Claim(
                "Equal groups that share a trend or sites: subgroup_gap",
                "subgroup_gap",
                "max",
                most=0.06,
                where=lambda setting: not setting["shift"],
            ),
            Claim(
                "The same, where one group's scores are 0.6 deviations lower: found",
                "subgroup_gap",
                "min",
                least=0.9,
                where=lambda setting: setting["shift"] > 0,
            ),
        ],
    ),
    "equal-groups": Study(
        equal_groups_trial,
        grid(rows=(500, 5000), columns=(1, 5, 20), prevalence=(0.1, 0.4)),
        200,
        [Claim("Equal groups in 1 to 20 columns: subgroup_gap", "subgroup_gap", "max", most=0.06)],
    ),
    "ratios": Study(
        ratio_trial,
        grid(rows=(60, 600), rates=((0.3, 0.3), (0.5, 0.1), (0.3,) * 6, (0.6, 0.55, 0.4, 0.2))),
        400,
        [
            Claim(f"Ratio of {key} to the highest group's: worst coverage", key, "min", least=0.92)
            for key in ("selection_rate", "recall")
        ],
    ),
    "sound-model": Study(
        sound_model_trial,
        grid(rows=(1000, 10_000), prevalence=(0.1, 0.4), kind=_KINDS),
        150,
        [Claim("A sound model: weak_slice", "weak_slice", "max", most=0.06)],
    ),
    "weak-slice": Study(
        weak_slice_trial,
        grid(prevalence=(0.1, 0.25, 0.5), useless=("shuffled", "uniform")),
        100,
        [
            Claim(
                "A useless slice of 5% of 10,000 rows ranks first, 25% or 50% positive",
                "first",
                "min",
                least=0.9,
                where=lambda setting: setting["prevalence"] > 0.1,
            ),
            Claim(
                "The same slice, 10% positive",
                "first",
                "min",
                least=0.9,
                where=lambda setting: setting["prevalence"] == 0.1,
            ),
            Claim("A second slice is reported beside it", "more", "max"),
        ],
    ),
}
