"""Does a model exactly at its limit pass the gate at most as often as the level allows?"""

import numpy as np

from mlaudit import audit_scores, gate
from simulations.coverage import true_values
from simulations.harness import Claim, Study, grid
from simulations.worlds import world

_KEYS = ("roc_auc", "average_precision", "recall", "precision", "f1", "mcc")


def floor_trial(rng, shape, auc, size):
    scene = world(shape, auc)
    threshold, values = true_values(shape, auc, size[1], 0.7)
    values = values | {"roc_auc": scene.auc}
    audit = audit_scores(*scene.draw(rng, *size, stratified=False), threshold=float(threshold))
    checks = gate(audit, require=[f"{key}>={value:.12f}" for key, value in values.items()]).checks
    return {check.metric: check.outcome == "passed" for check in checks}


def margin_trial(rng, metric, auc, loss, size):
    scenes = {"old": world("binormal", auc), "new": world("binormal", auc - loss)}
    true = {
        name: scene.auc if metric == "roc_auc" else scene.average_precision(size[1])
        for name, scene in scenes.items()
    }
    margin = true["old"] - true["new"]
    truth, noise = world("binormal", 0.5).draw(rng, *size, stratified=False, models=2)
    if not 2 <= np.count_nonzero(truth) <= len(truth) - 2:
        return {}
    scores = {
        name: scenes[name].scores(truth, row) for name, row in zip(scenes, noise, strict=True)
    }
    together = audit_scores(truth, scores, metric=metric, threshold=1)
    old, new = (
        audit_scores(*scene.draw(rng, *size, stratified=False), metric=metric, threshold=1)
        for scene in scenes.values()
    )
    return {
        "paired": gate(together, model="new", against="old", margin=margin).passed,
        "unpaired": gate(new, baseline=old, margin=margin).passed,
    }


_SIZES = ((25, 0.5), (25, 0.05), (200, 0.2))
STUDIES = {
    "floor": Study(
        floor_trial,
        grid(
            shape=("binormal", "narrow positives", "wide positives", "mixture"),
            auc=(0.7, 0.85, 0.97),
            size=_SIZES,
        ),
        3000,
        [Claim(f"Gate passes {key} at its floor", key, "max", most=0.06) for key in _KEYS],
    ),
    "margin": Study(
        margin_trial,
        grid(
            metric=("roc_auc", "average_precision"),
            auc=(0.75, 0.95),
            loss=(0.01, 0.05),
            size=_SIZES,
        ),
        2000,
        [
            Claim(f"Gate passes a model at its margin, {kind}", kind, "max", most=0.06)
            for kind in ("paired", "unpaired")
        ],
    ),
}
