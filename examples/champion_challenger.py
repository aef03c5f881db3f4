"""Fail the build only if the challenger is really worse than the champion."""

import sys

from sklearn.datasets import make_classification
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split

import mlaudit

features, fraud = make_classification(30_000, n_informative=6, weights=[0.95], random_state=0)
train, test, train_fraud, test_fraud = train_test_split(features, fraud, random_state=0)
models = {
    "champion": LogisticRegression(),
    "challenger": HistGradientBoostingClassifier(random_state=0),
}
scores = {
    name: model.fit(train, train_fraud).predict_proba(test)[:, 1] for name, model in models.items()
}

audit = mlaudit.audit_scores(test_fraud, scores, threshold="top=3%")
gate = mlaudit.gate(
    audit, model="challenger", against="champion", margin=0.005, require="precision>=0.6"
)
print(audit, gate, sep="\n\n")
sys.exit(0 if gate else 1)
