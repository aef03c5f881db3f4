"""Two markers compared for a paper, on the Wisconsin diagnostic breast cancer data."""

from sklearn.datasets import load_breast_cancer

import mlaudit
from mlaudit import stats

data = load_breast_cancer()
diagnosis = data.target_names[data.target]
columns = dict(zip(data.feature_names.tolist(), data.data.T, strict=True))
markers = {name: columns[name] for name in ("mean radius", "mean concave points")}

for name, values in markers.items():
    auc = stats.interval("roc_auc", diagnosis, values, positive="malignant")
    caught = stats.interval(
        "sensitivity_at_specificity", diagnosis, values, positive="malignant", specificity=0.9
    )
    print(f"{name}: AUC {auc.value:.3f} (95% CI {auc.low:.3f} to {auc.high:.3f});", end=" ")
    print(
        f"sensitivity at 90% specificity {caught.value:.2f} ({caught.low:.2f} to {caught.high:.2f})"
    )

test = stats.compare("roc_auc", diagnosis, *markers.values(), positive="malignant")
print(f"Difference {test.difference.value:+.3f}, p = {test.p_value:.4f} ({test.method})")

# The report ends with a methods paragraph to paste.
audit = mlaudit.audit_scores(diagnosis, markers, positive="malignant", threshold="youden")
audit.plot("roc").figure.savefig("two_markers_roc.pdf")
print("Report:", audit.save("two-markers-report"))
