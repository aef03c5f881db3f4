"""What is done with a finished audit: each method of ``Audit``, ``load``, ``gate``, ``load_model``.

No library does this work, so each is set against the bare call that bounds it, or else against the
audit that it follows.
"""

import json
import pickle
import tempfile
from functools import cache, partial
from pathlib import Path

from matplotlib.figure import Figure

import mlaudit
from benchmarks.flags import FEATURES, table, with_features
from benchmarks.harness import ODD_SIZES, Row, best_times, peak_mib, race, timed

VIEWS = (
    *("leaderboard", "fold_scores", "comparisons", "per_class", "subgroups", "slices", "samples"),
    *("bands", "drift", "importance", "confusion_matrix", "metrics", "worst_errors", "to_dict"),
    *("__repr__", "_repr_html_"),
)
CHARTS = (
    *("leaderboard", "differences", "roc", "pr", "confusion", "distribution", "calibration"),
    *("gains", "lift", "ks", "decision", "samples", "psi", "drift", "subgroups"),
)
CHARTS_OF_MODELS = "folds", "importance", "learning_curve"
MODEL_SIZES = ODD_SIZES[0], 23_000


def drawn(draw):
    """With the rendering, which is most of what a chart costs."""
    figure = Figure()
    draw(figure.add_subplot())
    figure.draw_without_rendering()


def charts(audit, kinds, size):
    peers = {"one bare line": partial(drawn, lambda ax: ax.plot([0, 1]))}
    for kind in kinds:
        yield race(f"plot {kind}, {size}", partial(drawn, partial(audit.plot, kind)), peers)


@cache
def audit_of_scores(rows):
    """The audit, and the seconds that it takes."""
    frame = table(rows).select("label", "new", "old", "site", "sample", *FEATURES)
    keywords = {"score": ["new", "old"], "by": "site", "sample": "sample", "diagnose": True}
    make = partial(mlaudit.audit_scores, frame, "label", **keywords)
    return make(), *best_times(make, least=1)


def view(title, name, rows):
    """A new audit keeps what some methods work out, so the first call is the one that counts."""
    audit, seconds = audit_of_scores(rows)
    call = partial(getattr, audit, name) if name == "predictions" else getattr(audit, name)
    return [Row(title, timed(call), "the audit itself", seconds, None, peak_mib(call))]


def saved(rows):
    audit, size = audit_of_scores(rows)[0], f"{rows:,} rows"
    with tempfile.TemporaryDirectory() as folder:
        audit.save(folder)
        path = Path(folder, "audit.json")
        reading = {"json.loads": lambda: json.loads(path.read_bytes())}
        writing = {"json.dumps of the record": partial(json.dumps, audit.to_dict())}
        demands = {"model": "new", "require": "roc_auc>=0.6", "against": "old", "margin": 0.01}
        yield race(f"save, {size}", partial(audit.save, folder), writing)
        yield race(f"load, {size}", partial(mlaudit.load, path), reading)
        yield race(f"gate on a file, {size}", partial(mlaudit.gate, path, **demands), reading)
        yield race(f"gate on an audit, {size}", partial(audit.gate, **demands), reading)


def of_models(rows):
    frame, size = with_features(rows), f"{rows:,} rows"
    more = {"importance": True, "learning_curve": True}
    audit = mlaudit.audit_models(frame, "label", models=["logistic", "boosting"], **more)
    yield from charts(audit, CHARTS_OF_MODELS, size)
    model, X = audit.best_model("boosting"), frame.select(FEATURES)
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "model.pkl")).write_bytes(pickle.dumps(model))
        peers = {"pickle.loads": lambda: pickle.loads(path.read_bytes())}
        yield race(f"load_model, {size}", partial(mlaudit.load_model, path), peers)
    peers = {"its pipeline's predict_proba": partial(model.estimator_.predict_proba, X)}
    yield race(f"best_model().predict_proba, {size}", partial(model.predict_proba, X), peers)
    peers = {"its pipeline's fit": partial(model.estimator_.fit, X, frame["label"])}
    yield race(f"best_model, {size}", partial(audit.best_model, "boosting"), peers)


def cases():
    for rows in ODD_SIZES:
        for name in *VIEWS, "predictions":
            title = f"{rows:,} rows, {name}"
            yield title, partial(view, title, name, rows)
        yield f"{rows:,} rows, save, load and gate", partial(saved, rows)
    rows = ODD_SIZES[1]
    yield f"{rows:,} rows, plot", lambda: charts(audit_of_scores(rows)[0], CHARTS, f"{rows:,} rows")
    for rows in MODEL_SIZES:
        yield f"{rows:,} rows, best_model and load_model", partial(of_models, rows)
