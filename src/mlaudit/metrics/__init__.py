"""Classification metrics with scikit-learn's names and signatures, on NumPy alone.

They give scikit-learn's answers, except that the positive class is never a guess, an undefined
value is NaN with a warning, and dirty input is an error. ``docs/metrics.md`` has the full list.
"""

from mlaudit.metrics.agreement import (
    accuracy_score,
    balanced_accuracy_score,
    cohen_kappa_score,
    confusion_matrix,
    matthews_corrcoef,
)
from mlaudit.metrics.areas import average_precision_score, roc_auc_score
from mlaudit.metrics.curves import auc, det_curve, precision_recall_curve, roc_curve
from mlaudit.metrics.losses import brier_score_loss, log_loss
from mlaudit.metrics.precision_recall import (
    f1_score,
    fbeta_score,
    precision_recall_fscore_support,
    precision_score,
    recall_score,
)
from mlaudit.metrics.summary import classification_report

__all__ = [
    "accuracy_score",
    "auc",
    "average_precision_score",
    "balanced_accuracy_score",
    "brier_score_loss",
    "classification_report",
    "cohen_kappa_score",
    "confusion_matrix",
    "det_curve",
    "f1_score",
    "fbeta_score",
    "log_loss",
    "matthews_corrcoef",
    "precision_recall_curve",
    "precision_recall_fscore_support",
    "precision_score",
    "recall_score",
    "roc_auc_score",
    "roc_curve",
]
