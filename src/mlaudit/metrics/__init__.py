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
from mlaudit.metrics.class_counts import multilabel_confusion_matrix
from mlaudit.metrics.curves import auc, det_curve, precision_recall_curve, roc_curve
from mlaudit.metrics.error_rates import hamming_loss, zero_one_loss
from mlaudit.metrics.losses import brier_score_loss, log_loss
from mlaudit.metrics.precision_recall import (
    f1_score,
    fbeta_score,
    jaccard_score,
    precision_recall_fscore_support,
    precision_score,
    recall_score,
)
from mlaudit.metrics.summary import classification_report
from mlaudit.metrics.top_k import top_k_accuracy_score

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
    "hamming_loss",
    "jaccard_score",
    "log_loss",
    "matthews_corrcoef",
    "multilabel_confusion_matrix",
    "precision_recall_curve",
    "precision_recall_fscore_support",
    "precision_score",
    "recall_score",
    "roc_auc_score",
    "roc_curve",
    "top_k_accuracy_score",
    "zero_one_loss",
]
