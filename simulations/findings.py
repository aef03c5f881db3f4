"""Are planted faults found, and clean tables left alone?"""

import numpy as np
import polars as pl
from scipy.special import expit
from sklearn.tree import DecisionTreeClassifier

from mlaudit import audit_models, audit_scores
from simulations.harness import Claim, Study, grid
from simulations.learners import cross_validate
from simulations.worlds import world


def _dates(days):
    return np.datetime64("2024-01-01") + days.astype("timedelta64[D]")


def clean_table(rng, rows, prevalence=0.3, strength=1.0):
    """Honest columns of every type, some of which resemble keys, and one of which is strong."""
    size, region, age = (
        rng.normal(size=rows),
        rng.integers(30, size=rows),
        rng.integers(18, 80, rows),
    )
    plan, noise = rng.integers(3, size=rows), rng.normal(size=(2, rows))
    risk = strength * (size + rng.normal(0, 0.7, 30)[region] + (age - 50) / 25 + (plan - 1) / 2)
    risk += rng.logistic(size=rows)
    return pl.DataFrame(
        {
            "size": size,
            "age": age,
            "region": [f"R-{code}" for code in region],
            "plan": np.array(["basic", "plus", "pro"])[plan],
            "income": rng.lognormal(10, 1, rows).round(),
            "noise": np.where(noise[0] > 1, np.nan, noise[1]),
            "joined": _dates(rng.integers(700, size=rows)),
            "y": (risk > np.quantile(risk, 1 - prevalence)).astype(int),
        }
    )


def _mostly(rng, table, chance=0.985):
    return (table["y"].to_numpy() == 1) == (rng.random(len(table)) < chance)


def _visits(rng, table):
    """A fifth of the rows, each seen five times with a little noise."""
    person = np.arange(len(table)) // 5
    visits = table[person].with_columns(pl.col("size") + rng.normal(0, 0.05, len(table)))
    return visits, rng.permutation(len(table))[person]


def _with_key(rng, table):
    visits, person = _visits(rng, table)
    return visits.with_columns(patient=person)


def _with_stem(rng, table):
    visits, person = _visits(rng, table)
    return visits.with_columns(file=pl.Series(f"s{p}_{row % 5}" for row, p in enumerate(person)))


def _drifting(rng, table):
    later = rng.integers(400, size=len(table)) + 100 * table["y"].to_numpy()
    return table.with_columns(joined=_dates(later))


PLANTED = {
    "id_column: sorted row number": lambda rng, t: t.sort("y").with_row_index("n"),
    "id_column: key": lambda rng, t: t.with_columns(
        ref=pl.Series(rng.bytes(6).hex() for _ in t["y"])
    ),
    "target_leak: values": lambda rng, t: t.with_columns(fee=4 * t["y"] + rng.normal(size=len(t))),
    "target_leak: filled in": lambda rng, t: t.with_columns(
        refund=np.where(_mostly(rng, t), rng.random(len(t)), np.nan)
    ),
    "target_leak: category": lambda rng, t: t.with_columns(
        state=np.where(_mostly(rng, t), "closed", rng.choice(["open", "new"], len(t)))
    ),
    "repeated_entity: column": _with_key,
    "repeated_entity: stem": _with_stem,
    "duplicate_rows: resampled": lambda rng, t: t[rng.integers(len(t) // 2, size=len(t))],
    "duplicate_rows: oversampled": lambda rng, t: pl.concat([t, *[t.filter(y=1)] * 2]),
    "time_order": _drifting,
    "rare_class": lambda rng, t: pl.concat([t.filter(y=0), t.filter(y=1)[:15]]),
    "imbalance": lambda rng, t: clean_table(rng, len(t), 0.05),
}
PLANTED_IN_TEST = {
    "shift": lambda rng, t: t.with_columns(pl.col("size") + 1),
    "holdout_gap": lambda rng, t: t.with_columns(y=rng.permutation(t["y"])),
}


def _codes(audit):
    return {finding.code for finding in audit.findings}


def _quick(table, model="logistic", **keywords):
    return audit_models(table, "y", models=model, cv=5, jobs=1, **keywords)


def table_trial(rng, fault):
    table = clean_table(rng, 800)
    if fault in PLANTED_IN_TEST:
        audit = _quick(table[:500], test=PLANTED_IN_TEST[fault](rng, table[500:]))
    elif fault == "overfit":
        audit = _quick(table, DecisionTreeClassifier())
    else:
        audit = _quick(PLANTED[fault](rng, table))
    return {fault: fault.partition(":")[0] in _codes(audit)}


def clean_trial(rng, rows, prevalence, strength):
    audit = _quick(clean_table(rng, rows, prevalence, strength))
    mended = {"id_column", "duplicate_rows"} & _codes(audit)
    return {"blocking": audit.verdict.status == "untrusted", "mended": bool(mended)}


def scores_trial(rng, fault):
    truth, scores = world("binormal", 0.8).draw(rng, 300, 0.3, stratified=False)
    site, noise = rng.integers(4, size=len(truth)), rng.normal(size=len(truth))
    planted = {
        "inverted_scores": lambda: audit_scores(truth, -scores),
        "hard_labels": lambda: audit_scores(truth, (scores > 0.6) * 1),
        "miscalibrated": lambda: audit_scores(truth, expit(2.4 * scores - 3)),
        "unstable_folds": lambda: audit_scores(truth, np.where(site, scores, noise), fold=site),
        "subgroup_gap": lambda: audit_scores(truth, np.where(site, scores, noise), by=site),
    }
    return {fault: fault in _codes(planted[fault]())}


def sound_scores_trial(rng, rows, levels):
    truth, fold, scores, _ = cross_validate(rng, rows, 0.3, 0.8)
    codes = _codes(audit_scores(truth, scores, fold=fold, by=rng.integers(levels, size=rows)))
    return {code: code in codes for code in ("subgroup_gap", "unstable_folds")}


_TABLE_FAULTS = [*PLANTED, *PLANTED_IN_TEST, "overfit"]
_SCORE_FAULTS = [
    "inverted_scores",
    "hard_labels",
    "miscalibrated",
    "unstable_folds",
    "subgroup_gap",
]
STUDIES = {
    "table-faults": Study(
        table_trial,
        grid(fault=_TABLE_FAULTS),
        25,
        [Claim(f"Found {fault}", fault, "min", 0.9) for fault in _TABLE_FAULTS],
    ),
    "score-faults": Study(
        scores_trial,
        grid(fault=_SCORE_FAULTS),
        500,
        [Claim(f"Found {fault}", fault, "min", 0.9) for fault in _SCORE_FAULTS],
    ),
    "clean-tables": Study(
        clean_trial,
        grid(rows=(100, 400, 2000), prevalence=(0.15, 0.5), strength=(0, 1, 2)),
        25,
        [
            Claim("Clean tables: a blocking finding", "blocking", "mean", most=0.01),
            Claim("Clean tables: a column or split changed", "mended", "mean", most=0.01),
        ],
    ),
    "sound-scores": Study(
        sound_scores_trial,
        grid(rows=(300, 3000), levels=(2, 8)),
        1500,
        [
            Claim("Equal subgroups: subgroup_gap", "subgroup_gap", "max", most=0.06),
            Claim("Equal folds: unstable_folds", "unstable_folds", "max"),
        ],
    ),
}
