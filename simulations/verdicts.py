"""Does the verdict name a winner, or skill, only where there is one?"""

from mlaudit import audit_scores
from mlaudit.stats import compare
from simulations.harness import Claim, Study, grid
from simulations.learners import cross_validate
from simulations.worlds import world


def _audit(rng, source, auc, positives, prevalence, models, shape="binormal", **keywords):
    if source == "folds":
        rows = round(positives / prevalence)
        truth, fold, scores, _ = cross_validate(rng, rows, prevalence, auc, models)
        return audit_scores(truth, scores, fold=fold, **keywords)
    truth, scores = world(shape, auc).draw(rng, positives, prevalence, models=models)
    return audit_scores(truth, {f"model {i}": row for i, row in enumerate(scores)}, **keywords)


def equal_models_trial(rng, **setting):
    return {"winner": _audit(rng, **setting).verdict.status == "winner"}


def noise_trial(rng, **setting):
    return {"no_skill": _audit(rng, auc=0.5, **setting).verdict.status == "no_skill"}


def power_trial(rng, positives, prevalence, lead):
    """The verdict on the default metric, and on AUC, against DeLong's test of the same scores."""
    truth, noise = world("binormal", 0.5).draw(rng, positives, prevalence, models=2)
    scores = {
        name: world("binormal", auc).scores(truth, row)
        for name, auc, row in zip("ab", (0.75 + lead, 0.75), noise, strict=True)
    }
    verdict = audit_scores(truth, scores, metric="roc_auc").verdict
    delong = compare("roc_auc", truth, *scores.values())
    found = delong.p_value < 0.05 and delong.difference.value > 0
    return {"lost": found - ((verdict.status, verdict.best) == ("winner", "a")), "power": found}


def threshold_trial(rng, rule, source, positives):
    audit = _audit(rng, source, 0.5, positives, 0.3, 1, threshold=rule)
    found = audit.models["model 0"].reported.metrics["balanced_accuracy"]
    return {"balanced accuracy": found.value, "skill": found.low > 0.5}


def _sized(settings, sizes):
    return [s | {"positives": n, "prevalence": share} for s in settings for n, share in sizes]


_SIZES = [(10, 0.2), (25, 0.5), (25, 0.02), (200, 0.2)]
STUDIES = {
    "winner": Study(
        equal_models_trial,
        _sized(
            grid(
                source=["fixed"],
                shape=("binormal", "ordinal", "mixture"),
                auc=(0.7, 0.97),
                models=[2],
            ),
            _SIZES,
        ),
        3000,
        [Claim("False winner of 2 equal models, fixed scores", "winner", "max", most=0.06)],
    ),
    "winner-of-many": Study(
        equal_models_trial,
        _sized(
            grid(source=("fixed", "folds"), auc=[0.8], models=(5, 10)), [(25, 0.05), (100, 0.5)]
        ),
        400,
        [
            Claim(
                f"False winner of 5 or 10 equal models, {source}",
                "winner",
                "max",
                most=most,
                where=lambda s, source=source: s["source"] == source,
            )
            for source, most in (("fixed", 0.06), ("folds", 0.07))
        ],
    ),
    "winner-across-folds": Study(
        equal_models_trial,
        _sized(grid(source=["folds"], auc=(0.65, 0.8, 0.97), models=[2]), _SIZES),
        1000,
        [Claim("False winner of 2 equal models, folds", "winner", "max", most=0.07)],
    ),
    "noise": Study(
        noise_trial,
        _sized(
            grid(source=("fixed", "folds"), models=(1, 3, 10)), [(10, 0.05), (50, 0.5), (200, 0.2)]
        ),
        600,
        [Claim("Pure noise, 1, 3 or 10 models: no_skill", "no_skill", "min", 0.94)],
    ),
    "power": Study(
        power_trial,
        _sized(grid(lead=(0.03, 0.06, 0.12)), [(25, 0.5), (25, 0.1), (200, 0.2)]),
        1000,
        [
            Claim("Power lost against paired DeLong", "lost", "max", most=0.03),
            Claim("Mean power of paired DeLong in those settings", "power", "mean"),
        ],
    ),
    "threshold": Study(
        threshold_trial,
        grid(
            rule=("f1", "youden", "recall>=0.9", "top=10%"),
            source=("fixed", "folds"),
            positives=(25, 200),
        ),
        500,
        [
            Claim(
                "Threshold chosen on noise: balanced accuracy",
                "balanced accuracy",
                "max",
                most=0.51,
            ),
            Claim(
                "Threshold chosen on noise: its interval is above 0.5", "skill", "max", most=0.06
            ),
        ],
    ),
}
