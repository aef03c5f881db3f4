"""Does the verdict stay honest with a blend, which resembles each of its members, among them?"""

import numpy as np
from scipy.special import expit
from sklearn.metrics import roc_auc_score

from mlaudit import audit_models, audit_scores
from simulations.harness import Claim, Study, grid
from simulations.learners import cross_validate

_RISKS = {
    "none": lambda x: 0 * x[:, 0],
    "linear": lambda x: x[:, 0] + x[:, 1] / 2,
    "curved": lambda x: x[:, 0] + (x[:, 1] ** 2 + x[:, 2] * x[:, 3]) / 3,
}


def quick_trial(rng, auc, rows, prevalence, members):
    """The blend of equal learners is never worse than they are, so only it may win."""
    truth, fold, scores, _ = cross_validate(rng, rows, prevalence, auc, members)
    scores = {name: expit(own) for name, own in scores.items()}
    scores["blend"] = np.mean(list(scores.values()), axis=0)
    verdict = audit_scores(truth, scores, fold=fold).verdict
    wrong = verdict.status == "winner" and (auc == 0.5 or verdict.best != "blend")
    return {"false winner": wrong} | (
        {"no_skill": verdict.status == "no_skill"} if auc == 0.5 else {}
    )


def default_trial(rng, risk, rows):
    """A winner is false if, on many new rows, a rival scores higher."""
    x = rng.normal(size=(rows + 20_000, 6))
    y = _RISKS[risk](x) + rng.logistic(size=len(x)) > 0.5
    audit = audit_models(x[:rows], y[:rows], jobs=1)
    verdict = audit.verdict
    if risk == "none":
        return {
            "false winner": verdict.status == "winner",
            "no_skill": verdict.status == "no_skill",
        }

    def true_auc(name):
        model = audit.best_model(name, refit=False)
        return roc_auc_score(y[rows:], model.predict_proba(x[rows:])[:, 1])

    named = verdict.status == "winner"
    return {"false winner": named and max(verdict.ranking, key=true_auc) != verdict.best}


STUDIES = {
    "blend": Study(
        quick_trial,
        [
            setting | {"rows": rows, "prevalence": share}
            for setting in grid(auc=(0.5, 0.75), members=(2, 4))
            for rows, share in ((100, 0.5), (1000, 0.2))
        ],
        400,
        [
            Claim("Equal learners and their blend: false winner", "false winner", "max", most=0.06),
            Claim("The same on pure noise: no_skill", "no_skill", "min", 0.94),
        ],
    ),
    "default-models": Study(
        default_trial,
        grid(risk=_RISKS, rows=(200, 800)),
        40,
        [
            Claim("The default models: false winner", "false winner", "mean", most=0.06),
            Claim("The default models on pure noise: no_skill", "no_skill", "mean", 0.94),
        ],
    ),
}
