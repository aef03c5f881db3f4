"""Every function of ``mlaudit.stats``, against peers that mostly give the bare value."""

from functools import partial
from itertools import product

import numpy as np
import rapidstats
import scipy.stats
from sklearn import metrics as sk
from sklearn.calibration import calibration_curve
from sklearn.linear_model import LogisticRegression
from statsmodels.stats.contingency_tables import mcnemar
from statsmodels.stats.proportion import proportion_confint

from benchmarks.audits import many_classes
from benchmarks.data import two_models
from benchmarks.harness import ODD_SIZES, race, scaled_up
from mlaudit import stats

SIZES = ODD_SIZES[0], 23_000, ODD_SIZES[1]
RULES = (
    "f1",
    "youden",
    "recall>=0.9",
    "precision>=0.5",
    "specificity=0.9",
    "top=5%",
    "cost:fp=1,fn=5",
)
BARE = {
    "roc_auc": sk.roc_auc_score,
    "average_precision": sk.average_precision_score,
    "brier": sk.brier_score_loss,
    "log_loss": sk.log_loss,
    "ks": sk.roc_curve,
}
BARE_OF_CLASSES = {"f1": sk.f1_score, "mcc": sk.matthews_corrcoef, "kappa": sk.cohen_kappa_score}
CURVES = {"roc": sk.roc_curve, "pr": sk.precision_recall_curve}


def bare(function, *args, **options):
    return {f"scikit-learn, bare {function.__name__}": partial(function, *args, **options)}


def both(function, y, a, b):
    name = f"scikit-learn, bare {function.__name__} twice"
    return {name: lambda: (function(y, a), function(y, b))}


def intervals(y, a, b, weight, groups):
    interval, flagged = stats.interval, a >= 0.3
    for key, function in BARE.items():
        yield f"interval {key}", partial(interval, key, y, a), bare(function, y, a)
    for key, function in BARE_OF_CLASSES.items():
        yield f"interval {key}", partial(interval, key, y, flagged), bare(function, y, flagged)
    for key in "roc_auc", "average_precision":
        ours, peer = partial(interval, key, y, a), partial(bare, BARE[key], y, a)
        yield f"interval {key}, weights", partial(ours, weight=weight), peer(sample_weight=weight)
        yield f"interval {key}, groups", partial(ours, groups=groups), peer()
    ours = partial(interval, "roc_auc", y, a, method="delong")
    yield "interval roc_auc, delong", ours, bare(sk.roc_auc_score, y, a)
    ours = partial(interval, "partial_auc", y, a, max_fpr=0.1)
    yield "interval partial_auc", ours, bare(sk.roc_auc_score, y, a, max_fpr=0.1)
    ours = partial(interval, "sensitivity_at_specificity", y, a, specificity=0.9)
    yield "interval sensitivity_at_specificity", ours, bare(sk.roc_curve, y, a)

    def proportion(method):
        missed, caught = sk.confusion_matrix(y, a >= 0.3)[1]
        return proportion_confint(caught, caught + missed, method=method)

    for method, theirs in ("wilson", "wilson"), ("clopper_pearson", "beta"):
        ours = partial(interval, "recall", y, a, threshold=0.3, method=method)
        peers = {"scikit-learn + statsmodels": partial(proportion, theirs)}
        yield f"interval recall, {method}", ours, peers

    def mean_score(truth, scores):
        return scores[truth == 1].mean()

    settings = {"paired": True, "vectorized": False, "method": "percentile", "batch": 10}
    peer = partial(scipy.stats.bootstrap, (y, a), mean_score, n_resamples=100, **settings)
    ours = partial(interval, mean_score, y, a, replicates=100)
    yield "interval of a function, 100 replicates", ours, {"scipy.stats.bootstrap": peer}


def comparisons(y, a, b, weight, groups):
    first, second = a >= 0.3, b >= 0.3
    for key in "roc_auc", "average_precision", "brier", "ks":
        yield f"compare {key}", partial(stats.compare, key, y, a, b), both(BARE[key], y, a, b)
    ours, peers = partial(stats.compare, "roc_auc", y, a, b), both(sk.roc_auc_score, y, a, b)
    yield "compare roc_auc, weights and groups", partial(ours, weight=weight, groups=groups), peers
    ours = partial(stats.compare, "f1", y, first, second)
    yield "compare f1", ours, both(sk.f1_score, y, first, second)
    peers = {
        "scikit-learn + statsmodels": lambda: mcnemar(sk.confusion_matrix(first == y, second == y))
    }
    yield "compare accuracy", partial(stats.compare, "accuracy", y, first, second), peers
    for key in "roc_auc", "average_precision":
        ours = partial(stats.compare_unpaired, key, y, a, y, b)
        yield f"compare_unpaired {key}", ours, both(BARE[key], y, a, b)


def curves(y, a, b, weight, groups):
    peers = bare(sk.roc_curve, y, a)
    for rule in RULES:
        yield f"best_threshold {rule}", partial(stats.best_threshold, rule, y, a), peers
    ours = partial(stats.best_threshold, "recall>=0.9", y, a, weight=weight, groups=groups)
    peers = bare(sk.roc_curve, y, a, sample_weight=weight)
    yield "best_threshold recall>=0.9, weights and groups", ours, peers
    for curve, function in CURVES.items():
        ours = partial(stats.band, curve, y, a)
        yield f"band {curve}", ours, bare(function, y, a)
        yield f"band {curve}, groups", partial(ours, groups=groups), bare(function, y, a)
    ours, peers = partial(stats.calibration, y, a), recalibration(y, a)
    yield "calibration", ours, peers
    yield "calibration, groups", partial(ours, groups=groups), peers


def recalibration(y, chances):
    def peer():
        calibration_curve(y, chances, n_bins=10, strategy="quantile")
        LogisticRegression(C=np.inf).fit(np.log(chances / (1 - chances))[:, None], y)

    return {"scikit-learn, the curve and a bare slope": peer}


def multiclass(y, a, b):
    auc, f1 = partial(sk.roc_auc_score, multi_class="ovr"), partial(sk.f1_score, average="macro")
    said, other = a.argmax(axis=1), b.argmax(axis=1)
    for work, ours, peer in (
        ("interval roc_auc", partial(stats.interval, "roc_auc", y, a), partial(auc, y, a)),
        ("interval f1", partial(stats.interval, "f1", y, said), partial(f1, y, said)),
        (
            "compare f1",
            partial(stats.compare, "f1", y, said, other),
            lambda: (f1(y, said), f1(y, other)),
        ),
    ):
        yield f"{work}, 7 classes", ours, {"scikit-learn, bare values": peer}
    peers = recalibration(y == said, a.max(axis=1))
    yield "calibration, 7 classes", partial(stats.calibration, y, a), peers


def calls(rows):
    rng = np.random.default_rng(1)
    given = *two_models(rows), rng.uniform(0.5, 2, rows), rng.integers(rows // 5, size=rows)
    for family in intervals, comparisons, curves:
        yield from family(*given)
    yield from multiclass(*many_classes(rows, 7))


def measure(title, ours, peers):
    return [race(title, ours, peers, 2, budget=0.1)]


def bootstrap(title, key, rows, prevalence):
    truth, scores, _ = two_models(rows, prevalence)
    given = scores > 0.3 if key == "f1" else scores
    # rapidstats needs a minute for 1,000 replicates of average precision.
    replicates = 100 if key == "average_precision" and rows > 1000 else 1000
    peer = rapidstats.Bootstrap(iterations=replicates, method="percentile", seed=0)
    peers = {
        "rapidstats": partial(getattr(peer, key.replace("f1", "confusion_matrix")), truth, given)
    }
    ours = partial(stats.interval, key, truth, given, method="bootstrap")
    row = race(title, ours, peers, 8, least=3)
    return [row if replicates == 1000 else scaled_up(row, 10, "100 replicates")]


def auc_interval(title, prevalence):
    truth, scores, _ = two_models(1_000_000, prevalence)
    ours = partial(stats.interval, "roc_auc", truth, scores)
    return [race(title, ours, bare(sk.roc_auc_score, truth, scores), 5)]


def cases():
    for rows in SIZES:
        for work, ours, peers in calls(rows):
            title = f"{rows:,} rows, {work}"
            yield title, partial(measure, title, ours, peers)
    for prevalence in 0.02, 0.5:
        title = f"AUC interval, 1M rows, {prevalence:.0%} positive"
        yield title, partial(auc_interval, title, prevalence)
        for rows, key in product((1000, 100_000), ("roc_auc", "average_precision", "f1")):
            title = f"1,000 replicates of {key}, {rows:,} rows, {prevalence:.0%} positive"
            yield title, partial(bootstrap, title, key, rows, prevalence)
