"""What a reader meets first, in what order, and in which language."""

import html
import re
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import confusion_matrix

import mlaudit
from mlaudit.core.records import Finding
from mlaudit.messages import catalog
from mlaudit.report.context import ReportContext
from mlaudit.report.html import render_html, render_notebook
from mlaudit.report.key_figures import key_figures
from mlaudit.report.markdown import render_markdown
from mlaudit.report.methods import methods_paragraph
from tests.helpers import draw
from tests.report.test_text_outputs import summary

LEAK = Finding("dominant_column", "warning", ["calls"], [], {"together": 0.912, "without": 0.734})


def outputs(record, lang):
    page = re.sub(r"(?s)<(script|style).*?</\1>", "", render_html(record, lang))
    printed = repr(mlaudit.Audit(record, lang=lang))
    notebook = render_notebook(record, lang)
    texts = page, notebook, render_markdown(record, lang), summary(record, lang), printed
    return [html.unescape(each) for each in texts]


@pytest.mark.parametrize("blocking", [True, False])
def test_a_leak_comes_before_any_count_or_score(records, lang, blocking):
    record = records("untrusted") if blocking else replace(records("winner"), findings=[LEAK])
    title = record.findings[0].words("title").render(lang)
    score = f"{record.models[record.verdict.best].reported.metrics['roc_auc'].value:.3f}"
    for output in outputs(record, lang):
        counts = re.search("sensitivity|灵敏度", output).start()
        assert output.index(title) < counts < output.index(score, counts)
        assert catalog(lang)["verdict.checks.passed"] not in output
    assert summary(record, lang).count(title) == 1
    assert ReportContext(record, lang).badge == ("untrusted" if blocking else "possible_leak")
    assert title in methods_paragraph(ReportContext(record, lang))


@pytest.mark.parametrize(
    ("p_value", "lead", "phrase"),
    [(0.049, 0.1, "only just beyond the noise"), (1e-9, 0.001, "more than noise, but small")],
)
def test_a_marginal_or_tiny_lead_is_no_clear_win(records, p_value, lead, phrase):
    record = records("winner")
    assert "Clear winner" in render_html(record, "en")
    (found,) = record.comparisons
    found = replace(found, p_value=p_value, difference=replace(found.difference, value=lead))
    page = render_html(replace(record, comparisons=[found]), "en")
    assert phrase in page and "Clear winner" not in page and "is the best" not in page


def test_a_loss_says_that_lower_is_better():
    y, score = draw(200, shifts=(1.5,))
    audit = mlaudit.audit_scores(y, score, metric="brier")
    assert "lower is better" in repr(audit)
    assert "lower is better" in key_figures(ReportContext(audit.record, "en"))[-1].label


def test_the_printed_threshold_and_new_rows_each_have_their_counts():
    y, score = draw(120, shifts=(1.0,))
    audit = mlaudit.audit_scores(y, {"m": score}, threshold="youden")
    model = audit.models["m"]
    _, fp, _, tp = confusion_matrix(y, score >= model.threshold.value).ravel()
    (_, new_fp), (_, new_tp) = model.reported.confusion
    assert (tp, fp) != (new_tp, new_fp)
    for output in outputs(audit.record, "en"):
        assert re.search(rf'threshold of \S+ "m" caught {tp} of .* raised {fp} false', output)
        assert f"new ones, expect about {new_tp} caught and {new_fp} false" in output


@pytest.mark.parametrize("classes", [2, 3])
def test_unanswered_rows_count_as_wrong(classes):
    y = np.arange(120) % classes
    record = mlaudit.audit_scores(y, pred={"llm": y}).record
    confusion = np.full((classes, classes), 2) + np.eye(classes, dtype=int) * 20
    unanswered = [120 // classes - int(confusion[0].sum())] * classes
    part = replace(record.models["llm"].test, confusion=confusion.tolist(), unanswered=unanswered)
    record = replace(record, models={"llm": replace(record.models["llm"], test=part)})
    right, answered = confusion.trace(), confusion.sum()
    words = repr(audit := mlaudit.Audit(record, as_pandas=True))
    assert f"answered {answered / 120:.0%} of the rows" in words
    assert f"{right / answered:.0%} of those and {right / 120:.0%} of all" in words
    assert ("caught 22 of the 60" if classes == 2 else f"for {right} (55%)") in words
    assert key_figures(ReportContext(record, "en"))[0].fill == pytest.approx(22 * classes / 120)
    assert audit.confusion_matrix()["unanswered"].tolist() == unanswered


def test_costs_prevalence_and_each_markers_threshold_are_told():
    y, a, b = draw(400, shifts=(2.0, 0.7))
    _, fp, fn, tp = confusion_matrix(y, a >= 0.5).ravel()
    said = repr(mlaudit.audit_scores(y, pred=(a >= 0.5) * 1, threshold="cost:fp=1,fn=5"))
    assert f"and 5 for a miss, its errors cost {(fp + 5 * fn) / 400:.3f}" in said
    rules = {"a": 0.5, "b": 0.25}
    said = repr(mlaudit.audit_scores(y, {"a": a, "b": b}, threshold=rules, prevalence=0.1))
    odds = tp / y.sum() / (fp / (400 - y.sum())) / 9
    assert f"prevalence of 10%, its PPV would be {odds / (1 + odds):.0%}" in said
    assert '0.25 or more for "b"' in said


def test_a_model_that_saves_nothing_is_not_advised():
    y, scores = np.tile([[0, 0, 1, 0, 1, 1], [1, 1, 1, 2, 2, 3]], 40)
    said = repr(mlaudit.audit_scores(y, scores, threshold="cost:fp=1,fn=50"))
    assert "no model is needed" in said and "Use " not in said


def test_near_misses_are_counted_where_the_metric_credits_them():
    y = np.arange(200) % 5
    said = np.where(np.arange(200) < 50, 4 - y, y)
    near = np.mean(abs(said - y) <= 1)
    audit = mlaudit.audit_scores(y, pred=said, metric="linear_kappa")
    assert f"at most one class off for {near:.0%}" in repr(audit)


def test_an_audit_speaks_its_own_language(records, tmp_path):
    audit = mlaudit.Audit(records("untrusted"), lang="zh")
    assert "暂不可信" in repr(audit) and "暂不可信" in audit._repr_html_()
    assert "暂不可信" in audit.save(tmp_path).read_text(encoding="utf-8")
    assert "泄漏" in str(audit.findings[0]) and 'drop="refund"' in str(audit.findings[0])
    assert audit.findings == audit.record.findings and "泄漏" not in str(audit.to_dict())
    assert "暂不可信" in repr(mlaudit.load(tmp_path, lang="zh"))
    with pytest.raises(mlaudit.InputError, match="no language"):
        mlaudit.load(tmp_path, lang="fr")


def test_a_printed_finding_gives_its_sentence_and_remedy():
    assert str(LEAK).startswith("Much of the score comes from one source: A quick model has AUC")
    assert str(LEAK).endswith('use allow=["calls"].')


def test_advice_names_the_column_and_can_be_followed():
    y = np.arange(60) < 12
    random = np.random.default_rng(0)
    table = pl.DataFrame({"y": y, "x": y + random.normal(size=60), "z": random.random(60)})
    table = table.with_columns(id=pl.format("C{}", pl.row_index()), said=pl.col("x") > 0.5)
    fitted = mlaudit.audit_models(table, "y", models="logistic", cv=2, jobs=1, drop=["z", "said"])
    given = mlaudit.audit_scores(table.cast({"said": int}), "y", score="said")
    said = {finding.code: str(finding) for finding in fitted.findings + given.findings}
    assert 'allow=["id"]' in said["id_column"] and 'pred=["said"]' in said["hard_labels"]
    assert "merge" not in said["rare_class"] and "COL" not in "".join(said.values())
    assert '"z" and "said" were left out' in methods_paragraph(ReportContext(fitted.record, "en"))
