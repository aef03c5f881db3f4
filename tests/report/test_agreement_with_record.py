"""Every figure and model name in the verdicts is the record's, in every output and language."""

import html
import io
import re
from functools import cache

import numpy as np
import pytest
from sklearn.tree import DecisionTreeClassifier

import mlaudit
from mlaudit.messages import catalog
from mlaudit.report.terminal import print_summary
from tests.helpers import draw

LOSSES = ("brier", "log_loss")
OF_CLASSES = (
    "accuracy", "balanced_accuracy", "precision", "recall", "f1", "macro_f1", "mcc", "kappa",
    "specificity", "npv",
)  # fmt: skip
Y, STRONG, TWIN, WEAK = draw(600, shifts=(1.6, 1.6, 0.6))
NOISE = np.random.default_rng(9).random(600)
ROWS = np.arange(600)
FIELDS = {
    "winner": {"weak": WEAK, "strong": STRONG},
    "tie": {"weak": WEAK, "strong": STRONG, "twin": TWIN},
    "single": {"strong": STRONG},
    "noise": {"noise": NOISE, "static": NOISE[::-1]},
}


def scored(field, **options):
    return lambda: mlaudit.audit_scores(Y, FIELDS[field], **options)


def labelled(field, **options):
    said = {name: scores > 0.3 for name, scores in FIELDS[field].items()}
    return lambda: mlaudit.audit_scores(Y == 1, pred=said, **options)


def multiclass(kind, **options):
    rng, y = np.random.default_rng(1), ROWS % 3
    odds = {
        n: np.exp(rng.normal(size=(600, 3)) + s * np.eye(3)[y])
        for n, s in [("weak", 1), ("net", 2)]
    }
    shares = {name: each / each.sum(axis=1, keepdims=True) for name, each in odds.items()}
    given = shares if kind == "proba" else {n: each.argmax(axis=1) for n, each in shares.items()}
    return lambda: mlaudit.audit_scores(y, **{kind: given}, **options)


def fitted(*columns, **options):
    settings = {"models": ["logistic", "bayes"], "cv": 3, "jobs": 1} | options
    return lambda: mlaudit.audit_models(np.column_stack(columns), Y, **settings)


CASES = {
    **{f"{field} scores": scored(field) for field in FIELDS},
    **{f"{field} labels": labelled(field) for field in FIELDS},
    **{key: scored("tie", metric=key) for key in (*LOSSES, "gini", "average_precision")},
    **{key: labelled("winner", metric=key) for key in OF_CLASSES},
    "winner by a loss": scored("winner", metric="log_loss"),
    "wide tie": lambda: mlaudit.audit_scores(Y, dict.fromkeys("abcdef", STRONG)),
    "signed": lambda: mlaudit.audit_scores(Y, {"weak": WEAK - 0.4, "strong": 9 * STRONG - 4}),
    "leader without skill": lambda: mlaudit.audit_scores(
        Y, proba={"everyone": 0.5 + NOISE / 2, "strong": STRONG}, metric="recall", threshold=0.5
    ),
    "threshold": scored("tie", threshold="recall>=0.8"),
    "weights": scored("winner", weight=1 + ROWS % 4),
    "folds": scored("tie", fold=ROWS % 5, threshold="f1"),
    "folds of labels": labelled("winner", fold=ROWS % 5),
    "multiclass": multiclass("proba"),
    "multiclass labels": multiclass("pred"),
    "multiclass weights": multiclass("proba", weight=1 + ROWS % 4, metric="brier"),
    "fitted": fitted(STRONG, TWIN, threshold="youden"),
    "fitted, simpler one behind": fitted(
        STRONG, TWIN, WEAK**9, metric="recall", models=["logistic", "bayes", "knn"]
    ),
    "fitted without a hold-out": fitted(STRONG, test_size=0, metric="brier"),
    "baseline on top": fitted(
        NOISE, metric="log_loss", models={"deep": DecisionTreeClassifier(), "knn": "knn"}
    ),
    "untrusted": fitted(STRONG, Y + NOISE / 100),
}


@cache
def audited(case):
    return CASES[case]()


def shown_verdicts(audit, folder, lang):
    """The verdict's paragraphs, as the reader of each output sees them."""
    print_summary(audit.record, lang, file=(screen := io.StringIO()))
    page = audit.save(folder, lang).read_text(encoding="utf-8")
    blocks = (folder / "report.md").read_text(encoding="utf-8").split("\n\n")
    alerts = sum(finding.comes_first for finding in audit.findings)
    headline, *rest = screen.getvalue().splitlines()
    terminal = [headline, *rest[3 * alerts + bool(alerts) :][:2]]
    markdown = [re.sub(r"\\(.)", r"\1", b.removeprefix("## ")) for b in blocks if b[0] != ">"]
    tags = re.findall(r'<(?:h1|p class="(?:lede|advice|checks|standing)[^"]*")>(.*?)</[ph]', page)
    shown = [html.unescape(re.sub("<.*?>", "", tag)) for tag in tags]
    gap = catalog(lang)["report.sentence_gap"]
    return gap.join(terminal), gap.join(markdown[:3]), gap.join(shown)


def expected(plain):
    """The names and figures that the verdict should give, in any order, from audit.json alone."""
    verdict, models = plain["verdict"], plain["models"]
    best, metric, status = verdict["best"], verdict["metric"], verdict["status"]

    def ranked(name):
        return models[name][verdict["basis"]]["metrics"][metric]

    score = ranked(best)
    names, figures = {best}, [score["value"], score["low"], score["high"]]
    rivals = [name for name in verdict["ranking"][1:] if not models[name]["baseline"]]
    if status in ("winner", "tie"):
        rival = verdict["tied"][1] if status == "tie" else rivals[0]
        lead = score["value"] - ranked(rival)["value"]
        figures += [-lead if metric in LOSSES else lead] if abs(lead) > 1e-12 else []
        names |= {rival, *verdict["tied"][:5]}
    if status == "tie":
        figures += [len(verdict["tied"][5:])] if verdict["tied"][5:] else []
        figures += [verdict[key] for key in ("rows_to_settle", "gap_to_settle") if key in verdict]
        if verdict.get("simplest", best) != best:
            figures += [ranked(verdict["simplest"])["value"], score["value"]]
    if "corrected" in verdict and abs(verdict["corrected"]["value"] - score["value"]) > 5e-4:
        figures += [verdict["corrected"][key] for key in ("value", "low", "high")]
    if status == "no_skill":
        names |= {*verdict["skilled"]}
        own = models[best][verdict["basis"]]["metrics"]
        skill = "balanced_accuracy" if own["roc_auc"]["value"] is None else "roc_auc"
        if skill != metric:
            figures += [0.5, *(own[skill][key] for key in ("value", "low", "high"))]
    if status == "untrusted":
        figures.append(sum(finding["severity"] == "blocking" for finding in plain["findings"]))

    classes = len(plain["task"]["classes"])
    by_class = np.sum(models[best][verdict["basis"]]["confusion"], axis=1)
    chance = {"roc_auc": 0.5, "gini": 0, "mcc": 0, "kappa": 0, "balanced_accuracy": 1 / classes}
    chance["average_precision"] = by_class[1] / by_class.sum()
    figures += [chance[metric]] if metric in chance else []

    part = models[best].get("test") or models[best]["cv"]
    matrix, weighted = np.array(part["confusion"]), "weight" in plain["design"]
    figures.append(part["rows"])
    threshold = models[best].get("threshold", {})
    if classes > 2:
        figures += [classes, matrix.trace() / matrix.sum(), *([] if weighted else [matrix.trace()])]
    elif matrix[:, 1].any():
        (_, fp), (fn, tp) = matrix
        positives = tp + fn
        if threshold.get("chosen_on") == "cross_fitted":
            printed = [part["cuts"][key][part["cuts"]["chosen"]] for key in ("tp", "fp")]
            figures += [threshold["value"], tp, fp] if printed != [tp, fp] else []
            tp, fp = printed
        figures += [tp / (tp + fp), tp / positives, *([] if weighted else [tp, positives, fp])]
    if "chosen_on" in threshold and status in ("winner", "tie", "single"):
        demand = threshold.get("demand", "")
        figures += [threshold["value"], *map(float, re.findall(r"0\.\d+", demand))]
        figures += [plain["run"]["level"]] if "assured" in threshold else []
    return names, figures


def is_rounded(shown, value):
    digits = shown.rstrip("%").replace(",", "")
    scale = 100 if shown.endswith("%") else 1
    return abs(float(digits) - scale * value) <= 0.5 / 10 ** len(digits.partition(".")[2]) + 1e-12


@pytest.mark.parametrize("case", CASES)
def test_the_verdict_says_what_the_record_holds(case, lang, tmp_path):
    audit = audited(case)
    terminal, markdown, page = shown_verdicts(audit, tmp_path, lang)
    assert terminal == markdown == page
    verdict, (names, figures) = audit.verdict, expected(mlaudit.load(tmp_path).to_dict())
    words, quoted = terminal, r'["“]([^"”]*)["”]'
    for name in audit.models:
        words = words.replace(f"“{catalog(lang).get(f'built_in.{name}')}”", f"“{name}”")

    named = [name for name in re.findall(quoted, words) if name in audit.models]
    assert (named[0], {*named}) == (verdict.best, names)
    advised = re.findall(f"(?:Use |建议选用){quoted}", words)
    usable = verdict.status in ("winner", "tie", "single")
    assert advised == ([verdict.best] if usable else [])
    assert not usable or verdict.best in verdict.skilled
    assert catalog(lang)[f"metric.{verdict.metric}.name"] in words

    shown = re.findall(r"(?<![A-Z\d])-?\d+(?:,\d{3})*(?:\.\d+)?%?", re.sub(quoted, "", words))
    for figure in sorted(shown, key=lambda figure: -len(figure.partition(".")[2])):
        matches = [value for value in figures if is_rounded(figure, value)]
        assert matches, (figure, figures, words)
        figures.remove(
            min(matches, key=lambda v: abs(v - float(figure.rstrip("%").replace(",", ""))))
        )
    assert figures == [], words


def test_the_cases_reach_every_status_and_a_simpler_option():
    verdicts = [audited(case).verdict for case in CASES]
    assert {v.status for v in verdicts} == {"untrusted", "no_skill", "single", "tie", "winner"}
    assert any(v.status == "tie" and v.simplest not in (None, v.best) for v in verdicts)
    assert audited("baseline on top").verdict.best == "baseline"


def test_the_chart_and_the_methods_are_in_the_deciding_metric(tmp_path):
    audit = audited("winner labels")
    strong, weak = (audit.models[n].test.metrics["macro_f1"].value for n in ("strong", "weak"))
    page = audit.save(tmp_path, "en").read_text(encoding="utf-8")
    assert f"+{strong - weak:.3f}" in page and "McNemar" not in page


@pytest.mark.parametrize("name", ["a  <b>&amp;`x`", "me@example.org $(date)", "-5%_*"])
def test_a_remedy_is_shown_as_it_must_be_typed(name, tmp_path, monkeypatch):
    import polars as pl
    from markdown_it import MarkdownIt

    monkeypatch.chdir(tmp_path)
    pl.DataFrame({"x": STRONG, name: Y + NOISE / 100, "y": Y}).write_csv("t.csv")
    audit = mlaudit.audit_models(
        "t.csv", "y", models="logistic", cv=3, jobs=1, threshold="recall>=0.9"
    )
    flag = re.search(r"--drop.*?(?=\. If)", audit.findings[0].words("remedy").render())[0]
    page = audit.save("out", "en").read_text(encoding="utf-8")
    markdown = MarkdownIt().render((tmp_path / "out/report.md").read_text(encoding="utf-8"))
    for output in page, markdown:
        assert flag in map(html.unescape, re.findall("<code>(.*?)</code>", output))
        assert '--threshold "recall>=0.9"' in html.unescape(output)
