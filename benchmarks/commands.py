"""Each command as a whole process. On small files, imports are most of the time."""

import compileall
import gzip
import shlex
import tempfile
from functools import cache, partial
from pathlib import Path

import mlaudit
from benchmarks.harness import ODD_SIZES, Row, race_processes, run_apart, run_python

SCRIPT = """
import sys, pandas as pd
from sklearn import metrics
table = pd.read_csv(sys.argv[1])
y, s = table["label"], table["new"]
print(metrics.roc_auc_score(y, s), metrics.average_precision_score(y, s))
print(metrics.confusion_matrix(y, s >= 0.5), metrics.classification_report(y, s >= 0.5))
"""
DRAWING = """
import matplotlib.pyplot as plt
plt.plot(*metrics.roc_curve(y, s)[:2])
plt.savefig("roc.png")
"""
TWO_SCORES = """
import sys, pandas as pd
from sklearn.metrics import average_precision_score, confusion_matrix, roc_auc_score
table = pd.read_csv(sys.argv[1])
for name in ("old", "new"):
    label, score = table["label"], table[name]
    print(roc_auc_score(label, score), average_precision_score(label, score))
    print(confusion_matrix(label, score >= 0.5))
"""
DEMO = """
from sklearn import datasets, ensemble, linear_model, model_selection, pipeline, preprocessing
X, y = datasets.load_breast_cancer(return_X_y=True)
linear = pipeline.make_pipeline(preprocessing.StandardScaler(), linear_model.LogisticRegression())
for model in linear, ensemble.RandomForestClassifier(), ensemble.HistGradientBoostingClassifier():
    print(model_selection.cross_val_score(model, X, y, cv=10, scoring="roc_auc"))
"""
PANDAS = "pandas + scikit-learn"
NUMPY = "import numpy", ("-c", "import numpy")
SAVED = "json.load", ("-c", "import json; json.load(open('saved/audit.json', 'rb'))")
SAVED_ROWS = 10_000
# The command's words: its peer, the peer's arguments, and the target.
COMMANDS = {
    "--help": (*NUMPY, 0.5),
    "--version": (*NUMPY, 0.5),
    "report saved --out again": (*SAVED, None),
    "report saved --out again --lang zh": (*SAVED, None),
    "report saved --json": (*SAVED, None),
    "gate saved --require roc_auc>=0.6": (*SAVED, None),
    "gate saved --model new --against old --margin 0.01 --json": (*SAVED, None),
    "gate saved --baseline saved/audit.json --margin 0.1": (*SAVED, None),
    "gate saved --require roc_auc>=0.6 --each site": (*SAVED, None),
    "gate saved --require roc_auc>=0.6 --sample later": (*SAVED, None),
}
# Files that are past a limit, each as a function that returns its bytes.
TOO_LARGE = {
    "columns": lambda: b"label,new" + b"".join(b",c%d" % n for n in range(100_000)) + b"\n",
    "classes": lambda: b"label,new\n" + b"".join(b"c%d,c%d\n" % (n, n) for n in range(10_001)) * 9,
    "a cell's length": lambda: b"label,new\n0,0\n1," + b"x" * 2_000_000 + b"\n",
    "unpacked size": lambda: gzip.compress(b"label,new\n") + gzip.compress(b"0,1\n" * 2**22) * 300,
}


def write(path, rows):
    from benchmarks.data import predictions

    predictions(rows).write_csv(path)


def write_audit(path):
    from benchmarks.flags import table

    keywords = {"score": ["new", "old"], "by": "site", "sample": "sample"}
    mlaudit.audit_scores(table(SAVED_ROWS), "label", **keywords).save(path)


@cache
def workspace():
    compileall.compile_dir(Path(mlaudit.__file__).parent, quiet=1)
    folder = tempfile.TemporaryDirectory()
    run_apart(write_audit, f"{folder.name}/saved")
    return folder


def run(work, ours, peer, theirs, target, most_mib=None, rounds=5):
    return [race_processes(work, ours, peer, theirs, target, most_mib, rounds, workspace().name)]


def command(words, *rest, work=None, **more):
    return run(work or f"mlaudit {words}", ("-m", "mlaudit", *shlex.split(words)), *rest, **more)


def scores(rows):
    run_apart(write, f"{workspace().name}/rows.csv", rows)
    for flag, work, peer, script, target in (
        ("--json", "scores --json", PANDAS, SCRIPT, 2),
        ("", "scores with report", f"{PANDAS}, one ROC curve", SCRIPT + DRAWING, 1),
    ):
        words = f"scores rows.csv --label label --score new {flag}"
        theirs = "-c", script, "rows.csv"
        yield from command(words, peer, theirs, target, work=f"{work}, {rows:,} rows", rounds=3)


def large_csv():
    run_apart(write, f"{workspace().name}/large.csv", 5_000_000)
    words = "scores large.csv --label label --score old --score new --json"
    work, theirs = "scores --json, 5M-row CSV, two scores", ("-c", TWO_SCORES, "large.csv")
    return command(words, PANDAS, theirs, 2, work=work, most_mib=1024, rounds=2)


def demo():
    """Each round gets an empty cache."""
    script = (
        "import os, tempfile; os.environ['MLAUDIT_CACHE_DIR'] = tempfile.mkdtemp(dir=os.getcwd())\n"
        "from mlaudit.cli import main; raise SystemExit(main(['demo', '--out', 'demo']))"
    )
    peer = "cross_val_score of three models", ("-c", DEMO)
    return run("mlaudit demo", ("-c", script), *peer, None, rounds=2)


def refusal(limit):
    folder = workspace().name
    Path(folder, "refused.csv").write_bytes(TOO_LARGE[limit]())
    words = "-m", "mlaudit", "scores", "refused.csv", "--label", "label", "--pred", "new"
    seconds, peak = run_python(*words, cwd=folder, status=2)
    return [
        Row(f"Refusal past the limit on {limit}", seconds, "a limit of 10 s", 10, 1, peak, 1024)
    ]


def cases():
    work = "import mlaudit.metrics"
    yield work, partial(run, work, ("-c", work), *NUMPY, 0.5)
    for words, peer in COMMANDS.items():
        yield words, partial(command, words, *peer)
    for rows in ODD_SIZES[0], 10_000, ODD_SIZES[1]:
        yield f"scores --json, {rows:,} rows", partial(scores, rows)
    yield "5M-row CSV", large_csv
    yield "demo", demo
    for limit in TOO_LARGE:
        yield f"refusal, {limit}", partial(refusal, limit)
