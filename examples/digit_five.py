"""Is this digit a 5? From the split to cross-validation, the confusion matrix, ROC and a choice."""

from sklearn.datasets import load_digits
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import SGDClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import mlaudit

images, digits = load_digits(return_X_y=True)
models = {
    "never 5": "baseline",  # 90% accurate, which is why accuracy does not decide
    "linear": make_pipeline(StandardScaler(), SGDClassifier()),
    "forest": RandomForestClassifier(),
}
# Holds out 30% of the images, and ranks the models on 10 folds of the rest.
audit = mlaudit.audit_models(images, digits == 5, models=models, metric="average_precision")
print(audit)
print(audit.leaderboard()["model", "value", "low", "high", "holdout", "accuracy"])

(tn, fp), (fn, tp) = audit.models[audit.verdict.best].test.confusion
print(f"Hold-out: {tp} fives found, {fn} missed, {fp} false alarms, {tn} rightly passed over.")

audit.plot("roc").figure.savefig("digit_five_roc.png")
print("The first ten images:", audit.best_model().predict(images[:10]))
print("Report:", audit.save("digit-five-report"))
