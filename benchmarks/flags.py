"""A whole audit with each flag of ``scores``, on a frame in memory.

The peer gives the nearest point values with scikit-learn, and no interval or test. Where no library
does the flag's work, the peer is the audit without that flag.
"""

import re
import shlex
import warnings
from dataclasses import dataclass
from functools import cache, partial

import numpy as np
import polars as pl
from scipy.special import expit
from sklearn import metrics as sk
from sklearn.inspection import permutation_importance
from sklearn.linear_model import LogisticRegression

from benchmarks.audits import many_classes
from benchmarks.data import predictions
from benchmarks.harness import ODD_SIZES, race
from mlaudit import audit_scores
from mlaudit.cli.parser import make_parser

PLAIN = "--score new"
FEATURES = [f"x{place}" for place in range(8)]
TOPICS = ["biz", "sport", "tech", "world"]
FEWER = ODD_SIZES[0], 61_000
f2 = sk.make_scorer(sk.fbeta_score, beta=2)


def mean_gap(y_true, scores):
    return scores[y_true == 1].mean() - scores[y_true == 0].mean()


@cache
def table(rows):
    """Two models' scores, with a column for every role and layout."""
    rng, frame = np.random.default_rng(1), predictions(rows)
    label, new = frame["label"].to_numpy(), frame["new"].to_numpy()
    topic, rare = rng.integers(4, size=rows), rng.random(rows) < 0.01
    said = np.where(rng.random(rows) < 0.8, topic, rng.integers(5, size=rows))

    def words(levels, codes=None):
        return pl.Series(levels).gather(
            rng.integers(len(levels), size=rows) if codes is None else codes
        )

    return frame.with_columns(
        **{name: rng.normal(size=rows) + label / (2 + at) for at, name in enumerate(FEATURES)},
        outcome=words(["stayed", "left"], label),
        points=(700 - 300 * new).round(),
        said=(new >= 0.5).astype(int),
        sure=np.maximum(new, 1 - new),
        gappy=pl.Series(np.where(rng.random(rows) < 0.05, np.nan, new), nan_to_null=True),
        rare=rare,
        faint=expit(1.2 * rare + rng.normal(size=rows) - 5.1),
        topic=words(TOPICS, topic),
        answer=words([*TOPICS, "I cannot tell"], said),
        id=np.arange(rows),
        fold=np.arange(rows) % 10,
        n=rng.integers(1, 6, size=rows),
        weight=rng.uniform(0.5, 2, rows),
        amount=rng.lognormal(2, 1, rows).round(2),
        visit=words([f"p{code}-{code % 7}" for code in range(rows // 5)]),
        site=words([f"site {code}" for code in range(6)]),
        sex=words(["f", "m"]),
        sample=words(["first", "later", "last"]),
        day=np.datetime64("2024-01-01") + rng.integers(366, size=rows),
    )


def with_classes(count, rows):
    y, shares, _ = many_classes(rows, count)
    return pl.DataFrame(shares, [f"p_{code}" for code in range(count)]).with_columns(label=y)


def with_labels(rows):
    rng, names = np.random.default_rng(0), [f"tag{code}" for code in range(20)]
    y = (rng.random((rows, 20)) < 0.15).astype(np.int8)
    return pl.DataFrame(y, names), pl.DataFrame(
        expit(2 * y + rng.normal(size=y.shape) - 1.5), names
    )


def with_repeats(rows):
    cases, rng = table(rows // 5).select("id", "label", "new", "fold"), np.random.default_rng(0)
    return pl.concat(
        cases.with_columns(repeat=repeat, fold=rng.permutation(cases["fold"]))
        for repeat in range(5)
    )


def with_entry(rows):
    entry = table(rows).select("id", "new").sample(fraction=1, shuffle=True, seed=0)
    return table(rows).select("id", "label"), entry


def with_features(rows):
    return table(rows).select("label", *FEATURES)


@cache
def model():
    rows = with_features(5000)
    return LogisticRegression().fit(rows.select(FEATURES), rows["label"])


def values(frame, score="new", label="label", weight=None, cut=0.5):
    y, scores = frame[label].to_numpy(), frame[score].to_numpy()
    weighing = {"sample_weight": frame[weight].to_numpy() if weight else None}
    for function in sk.roc_auc_score, sk.average_precision_score, sk.roc_curve:
        function(y, scores, **weighing)
    sk.classification_report(y, scores >= cut, zero_division=0, **weighing)


def values_by(*columns):
    def peer(frame):
        for part in frame.select("label", "new", *columns).partition_by(columns):
            values(part)

    return peer


def values_and_by(*columns):
    return lambda frame: (values(frame), values_by(*columns)(frame))


def period_values(period):
    return lambda frame: values_and_by("day")(frame.with_columns(pl.col("day").dt.truncate(period)))


def answer_values(frame):
    y, said = (frame[name].to_numpy().astype(str) for name in ("topic", "answer"))
    sk.classification_report(y, said, labels=TOPICS)
    sk.confusion_matrix(y, said)


def class_values(frame):
    y, shares = frame["label"].to_numpy(), frame.drop("label").to_numpy()
    sk.cohen_kappa_score(y, shares.argmax(axis=1), weights="quadratic")
    sk.top_k_accuracy_score(y, shares)
    sk.roc_auc_score(y, shares, multi_class="ovr")
    sk.classification_report(y, shares.argmax(axis=1), zero_division=0)


def label_values(*frames):
    y, scores = (frame.to_numpy() for frame in frames)
    for average in "macro", "micro":
        sk.roc_auc_score(y, scores, average=average)
        sk.average_precision_score(y, scores, average=average)
    sk.classification_report(y, scores >= 0.5, zero_division=0)


def fitted_values(frame):
    values(frame.with_columns(new=model().predict_proba(frame.select(FEATURES))[:, 1]))


def importances(frame):
    fitted_values(frame)
    part = frame.head(10_000)  # as many as ours shuffles
    permutation_importance(
        model(), part.select(FEATURES).to_pandas(), part["label"], scoring="roc_auc"
    )


@dataclass(frozen=True)
class Case:
    peer: object = values
    """Takes what ``data`` returns. None stands for the audit without the flag."""
    data: object = None
    """Takes a number of rows, and returns a frame, or that and a frame to join. The default is the
    columns of ``table`` that the flags name."""
    sizes: tuple = ODD_SIZES


RULES = "0.3", "f1", "youden", "recall>=0.9", "precision>=0.5", "specificity=0.9", "top=5%"
COSTS = "cost:fp=1,fn=5", "cost:fp=5,fn=amount"
CASES = {
    PLAIN: Case(),
    "--score beside_unused_columns=new": Case(data=table),
    "--score new --score old": Case(lambda frame: (values(frame), values(frame, "old"))),
    "--label rare --score faint": Case(partial(values, score="faint", label="rare")),
    "--label outcome --positive left --score new": Case(
        lambda frame: values(frame.with_columns(label=pl.col("outcome") == "left"))
    ),
    "--low-score points": Case(
        lambda frame: values(frame.with_columns(new=-pl.col("points")), cut=-550)
    ),
    "--pred m=said --confidence m=sure": Case(partial(values, score="sure")),
    "--label topic --pred answer": Case(answer_values),
    "--proba m=p_* --labels 0,1,2,3,4 --metric quadratic_kappa": Case(
        class_values, partial(with_classes, 5)
    ),
    "--proba 37_classes=p_*": Case(class_values, partial(with_classes, 37), FEWER),
    "--proba 310_classes=p_*": Case(class_values, partial(with_classes, 310), (7300,)),
    "--multilabel --join": Case(label_values, with_labels, FEWER),
    "--score new --id id --join": Case(lambda *two: values(two[0].join(two[1], "id")), with_entry),
    "--fitted benchmarks.flags:model": Case(fitted_values, with_features),
    "--fitted benchmarks.flags:model --importance": Case(importances, with_features),
    "--score gappy --missing drop": Case(
        lambda frame: values(frame.select("label", "gappy").drop_nulls(), "gappy")
    ),
    f"{PLAIN} --fold fold": Case(values_by("fold")),
    f"{PLAIN} --fold fold --repeat repeat --id id": Case(values_by("fold", "repeat"), with_repeats),
    f"{PLAIN} --count n": Case(partial(values, weight="n")),
    f"{PLAIN} --weight weight": Case(partial(values, weight="weight")),
    f"{PLAIN} --by site": Case(values_and_by("site")),
    f"{PLAIN} --by site+sex": Case(values_and_by("site", "sex")),
    f"{PLAIN} --sample sample --reference first": Case(values_and_by("sample")),
    f"{PLAIN} --time day --period quarter": Case(period_values("1q")),
    f"{PLAIN} --time day --period week": Case(period_values("1w")),
    f"{PLAIN} --time day --period day": Case(period_values("1d"), sizes=ODD_SIZES[1:]),
    f"{PLAIN} --prevalence 0.01 --level 0.9 --seed 1": Case(),
    **{f"{PLAIN} --threshold {rule}": Case() for rule in RULES + COSTS},
    f"{PLAIN} --metric benchmarks.flags:f2": Case(),
    f"{PLAIN} --metric benchmarks.flags:mean_gap": Case(None),
    f"{PLAIN} --groups visit": Case(None),
    f"{PLAIN} --groups visit --group-pattern (.*)-": Case(None),
    f"{PLAIN} --jobs 1": Case(None),
    f"{PLAIN} --diagnose": Case(
        None, lambda rows: table(rows).select("label", "new", "site", "sex", "day", *FEATURES)
    ),
}


def audit(flags, frame, joined=None):
    """The call that the command makes for these flags."""
    words = shlex.split(flags.removesuffix("--join"))
    keywords = vars(make_parser("en").parse_args(["scores", "-", *words]))
    del keywords["command"], keywords["table"]
    if "multilabel" not in keywords:
        keywords.setdefault("label", "label")
    return partial(audit_scores, frame, join=joined, **keywords)


def calls(flags, rows):
    """Ours, and its peer by name."""
    case = CASES[flags]
    named = {"label", *re.findall(r"\w+", flags)}
    made = (
        case.data(rows)
        if case.data
        else table(rows).select(pl.selectors.by_name(*sorted(named), require_all=False))
    )
    frames = made if isinstance(made, tuple) else (made,)
    if case.peer is None:
        return audit(flags, *frames), {"the audit without it": audit(PLAIN, *frames)}
    return audit(flags, *frames), {"scikit-learn, point values": partial(case.peer, *frames)}


def measure(title, flags, rows):
    with warnings.catch_warnings(action="ignore"):  # scikit-learn's, on weeks with one class
        return [race(title, *calls(flags, rows), None if CASES[flags].peer is None else 2)]


def cases():
    for flags, case in CASES.items():
        for rows in case.sizes:
            title = f"{rows:,} rows, {flags}"
            yield title, partial(measure, title, flags, rows)
