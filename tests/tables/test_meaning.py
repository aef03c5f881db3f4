"""Reading never changes what the data says."""

import json
from datetime import datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest

from mlaudit import InputError, audit_models, audit_scores
from mlaudit.messages import LANGUAGES
from mlaudit.tables import read_table
from tests.helpers import codes


@pytest.fixture
def saved(tmp_path):
    def save(**columns):
        pd.DataFrame(columns).to_csv(tmp_path / "t.csv", index=False)
        return tmp_path / "t.csv"

    return save


def read(saved, cells, name="x"):
    table = read_table(saved(**{name: cells, "y": np.arange(len(cells)) % 2}), named=["y"])
    assert all(f.words("text").render(lang) for f in table.findings for lang in LANGUAGES)
    return table.frame[name].to_list(), [finding.code for finding in table.findings]


def repeated(**rows):
    return [word for word, count in rows.items() for _ in range(count)]


@pytest.mark.parametrize(
    "cells",
    [
        repeated(GG=190, Gg=6, gg=1),
        repeated(AAA=40, Aaa=30, BB=30),
        repeated(Polish=30, polish=20, Turkey=50, turkey=1),
        repeated(a=99, A=1, b=99, B=1, d=99, D=1, e=99, E=1),
        repeated(y=30, Y=30, n=30, N=30, q=30),
        ["3.1"] * 20 + ["3.10"] * 20 + ["3.9"] * 20,
        ["1"] * 20 + ["true"] * 20 + ["other"] * 40,
    ],
)
def test_spellings_that_may_have_a_meaning_stay_apart(saved, cells):
    assert read(saved, cells) == (cells, ["spellings_apart"])


@pytest.mark.parametrize(
    ("rows", "values"),
    [
        ({"Yes": 20, "YES": 19, "no": 20, "No": 19}, {"Yes", "no"}),
        ({"Yes": 20, "yes": 19, "Maybe": 20}, {"Yes", "Maybe"}),
        ({"Female": 60, "female": 2, "Male": 50, "MALE": 3}, {"Female", "Male"}),
        ({"M": 200, "F": 200, "m": 2}, {"M", "F"}),
        ({">50K": 20, ">50K.": 10, "<=50K": 40, "<=50K.": 20}, {">50K", "<=50K"}),
    ],
)
def test_slips_are_merged(saved, rows, values):
    found, said = read(saved, repeated(**rows))
    assert (set(found), said) == (values, ["spellings_merged"])


def test_numbers_that_two_programs_wrote_stay_numbers(saved):
    cells = [f"{value:.{places}f}" for value in (0.5, 1.5, 2.5, 3.5) for places in (1, 2)] * 9
    assert read(saved, cells) == (list(map(float, cells)), [])


def test_groups_that_differ_in_a_trailing_zero(saved):
    path = saved(y=[0, 1] * 60, s=np.arange(120), ward=np.repeat(["4.1", "4.10", "4.2"], 40))
    levels = audit_scores(path, "y", score="s", by="ward").subgroups()["level"]
    assert set(levels) == {"4.1", "4.10", "4.2"}


@pytest.mark.parametrize(
    ("truth", "said", "accuracy"),
    [
        (["cat", "dog"] * 30, ["CAT", "Dog.", "dog", "dog"] * 15, 0.75),
        (["p", "P", "q"] * 40, ["p", "p", "q"] * 39 + ["p", "P", "q"], 81 / 120),
        (["5.1", "5.10", "none"] * 20, ["5.10"] * 60, 1 / 3),
        (["01", "02", "10"] * 20, [1, 2, 2] * 20, 2 / 3),
        (["a", "b", "c"] * 30 + ["null"] * 2, ["a", "b", "c"] * 29 + ["null"] * 5, 89 / 92),
    ],
)
def test_a_prediction_is_the_one_class_that_it_can_mean(saved, truth, said, accuracy):
    positive = truth[0] if len(set(truth)) == 2 else None
    audit = audit_scores(saved(y=truth, p=said), "y", pred="p", positive=positive)
    assert audit.models["p"].test.metrics["accuracy"].value == pytest.approx(accuracy)
    assert audit.task.rows == len(truth)


@pytest.mark.parametrize(
    ("rows", "options", "kept"),
    [
        ({"walk": 30, "run": 30, "NULL": 40}, {}, 100),
        ({"walk": 30, "run": 30, "sit": 30, "NA": 3}, {}, 90),
        ({"yes": 30, "no": 30, "NA": 40}, {}, 60),
        ({"left": 30, "stayed": 30, "NA": 40}, {"positive": "left"}, 60),
        ({"related": 30, "NA": 40}, {"positive": "related"}, 70),
        ({"walk": 30, "run": 30, "sit": 30, "?": 30}, {}, 90),
    ],
)
def test_whether_a_word_for_missing_is_a_class(saved, rows, options, kept):
    y = repeated(**rows)
    path = saved(x=np.random.default_rng(0).random(len(y)), y=y)
    assert audit_models(path, "y", models="bayes", cv=2, **options).task.rows == kept


def test_the_files_own_way_to_say_missing_settles_na(saved):
    y = repeated(walk=30, run=30, sit=30, NA=30)
    x = np.random.default_rng(0).random(120).round(3).astype(str)
    guessed = audit_models(saved(x=x, y=y), "y", models="bayes", cv=2)
    assert (guessed.task.rows, "missing_word_as_class" in codes(guessed)) == (120, True)
    x[5] = "NA"
    assert audit_models(saved(x=x, y=y), "y", models="bayes", cv=2).task.rows == 90
    frame = pd.DataFrame({"x": np.arange(93) % 7, "y": y[:93]})
    assert audit_models(frame, "y", models="bayes", cv=2).task.rows == 93


def test_thousands_that_nothing_settles_are_refused_between_semicolons(tmp_path):
    (tmp_path / "t.csv").write_text("y;s\n" + "0;52.300\n1;61.250\n" * 9)
    with pytest.raises(InputError, match="decimals or thousands"):
        audit_scores(tmp_path / "t.csv", "y", score="s")


def test_limits_keep_their_order_as_scores(saved):
    marker = ["<0.5"] * 5 + [f"{0.5 + step / 10:.1f}" for step in range(20)] + ["≥3", "> 3"] * 3
    audit = audit_scores(saved(y=[0] * 5 + [1] * 26, s=marker), "y", score="s")
    assert audit.models["s"].test.metrics["roc_auc"].value == 1
    assert "detection_limits" in codes(audit)


@pytest.mark.parametrize("cells", [["<50", ">50"] * 20, ["1", "2", "3", ">3"] * 20])
def test_bands_are_not_limits(saved, cells):
    assert read(saved, cells) == (cells, [])


def test_two_currencies_are_not_one(saved):
    with pytest.raises(InputError, match="another currency"):
        audit_scores(saved(y=[0, 1] * 9, s=["$12", "¥1200"] * 9), "y", score="s")


@pytest.mark.parametrize("value", ["2.5", "red"])
def test_error_cells_are_missing_and_said(saved, value):
    found, said = read(saved, [value] * 8 + ["#REF!", "#N/A"])
    assert (found[-2:], said) == ([None, None], ["error_cells"])


def test_serial_dates(saved):
    days = [datetime(2024, 3, day) for day in range(1, 13)]
    serials = [str(45352 + day) for day in range(12)]
    mixed = [*serials[:9], *(f"{day:%Y-%m-%d}" for day in days[9:])]
    assert read(saved, serials, "OrderDate") == (days, ["serial_dates"])
    assert read(saved, mixed) == (days, ["serial_dates"])
    assert read(saved, serials, "updated_salary") == (list(map(int, serials)), ["possible_dates"])


def auc(data, target="y", **options):
    audit = audit_models(data, target, models="logistic", cv=2, jobs=1, **options)
    return audit.models["logistic"].test.metrics["roc_auc"].value


@pytest.fixture
def matrix():
    random = np.random.default_rng(0)
    y = random.integers(2, size=120)
    return (random.normal(size=(120, 4)) + 0.5 * y[:, None]).round(3), y


CONTAINERS = {
    "struct": lambda X: pl.DataFrame(X).to_struct("c"),
    "array": lambda X: pl.Series("c", X),
    "images": lambda X: pl.Series("c", X.reshape(-1, 2, 2).tolist()),
    "list in a struct": lambda X: pl.DataFrame({"a": X[:, 0], "b": X[:, 1:]}).to_struct("c"),
    "json": lambda X: pl.Series("c", [json.dumps(dict(enumerate(row))) for row in X]),
    "printed by numpy": lambda X: pl.Series("c", list(map(str, X))),
}


@pytest.mark.parametrize("kind", CONTAINERS)
def test_containers_of_numbers_are_numbers(matrix, kind):
    X, y = matrix
    frame = pl.DataFrame([CONTAINERS[kind](X), pl.Series("y", y)])
    assert auc(frame) == auc(frame.to_pandas()) == pytest.approx(auc(X, y))


def test_dropping_a_list_drops_all_its_parts(matrix):
    X, y = matrix
    frame = pl.DataFrame({"a": X[:, 0], "rest": X[:, 1:], "y": y})
    assert auc(frame, drop="rest") == pytest.approx(auc(X[:, :1], y))


def test_an_embedding_of_the_wrong_length_is_refused(matrix):
    X, y = matrix
    with pytest.raises(InputError, match=r"row 119.*not as long"):
        auc(pd.DataFrame({"e": [*X[:-1], X[-1, :3]], "y": y}))


def test_masked_records(matrix):
    X, y = matrix
    gaps = np.where(X > 1.5, np.nan, X)
    records = np.ma.masked_greater(X, 1.5).view([(name, float) for name in "abcd"]).ravel()
    assert auc(records, y) == pytest.approx(auc(gaps, y))
    with pytest.raises(InputError, match="is empty"):
        auc(X, y, groups=np.ma.masked_equal(np.arange(120) // 4, 3))


def test_no_subgroup_is_a_person(saved):
    path = saved(y=[0, 1] * 20, s=range(40), who=[f"p{at // 4}@example.org" for at in range(40)])
    with pytest.raises(InputError, match="email addresses"):
        audit_scores(path, "y", score="s", by="who")


def test_an_error_cell_in_a_score_is_named(saved):
    with pytest.raises(InputError, match='row 4, column "s": "#REF!" is not a finite number'):
        audit_scores(saved(y=[0, 1, 0, 1], s=[0.2, 0.7, "#REF!", 0.9]), "y", score="s")
    path = saved(y=[0, 1, "#DIV/0!", 1, 0], s=[0.2, 0.7, "#REF!", 0.9, 0.1])
    assert "no_target" in codes(audit_scores(path, "y", score="s"))


def test_predictions_name_the_users_own_groups(matrix):
    X, y = matrix
    wards = np.array([f"ward {at % 12}" for at in range(120)])
    options = {"groups": wards, "models": "bayes", "cv": 2}
    rows = audit_models(X, y, **options).predictions
    assert rows["group"].to_list() == wards[rows["row"]].tolist()
    rows = audit_models(X, y, test=(X[:9] + 1, y[:9]), **options).predictions
    assert rows["group"].to_list() == [*wards, *[None] * 9]


def test_amounts_in_several_units_are_said_and_codes_are_not_amounts(saved):
    mixed = [f"{amount} {unit}" for amount in range(1, 21) for unit in ("kg", "g")]
    assert read(saved, mixed) == (mixed, ["mixed_units"])
    for cells in ["36 months", "60 months"] * 9, [f"SKU{code}" for code in range(100, 140)]:
        assert read(saved, cells) == (cells, [])
    assert read(saved, ["1.25-", "2.50", "1.5万", "2亿"])[0] == [-1.25, 2.5, 15_000, 2e8]


def test_classes_keep_their_unit(saved):
    grades = [f"{grade}级" for grade in range(1, 13)] * 9
    assert set(audit_scores(saved(y=grades, p=grades), "y", pred="p").task.classes) == set(grades)


def test_names_and_long_numbers_stay_out_of_the_subgroups(saved):
    phones = 13_800_000_000 + 7919 * np.arange(1, 41)
    path = saved(y=[0, 1] * 20, s=range(40), who=[f"Name {at}x" for at in range(40)], tel=phones)
    with pytest.raises(InputError, match="must not name people"):
        audit_scores(path, "y", score="s", by="who")
    record = json.dumps(audit_scores(path, "y", score="s", by="tel").to_dict())
    assert not [phone for phone in phones if str(phone) in record]


def test_a_long_tail_of_small_subgroups_is_no_list_of_names(saved):
    countries = ["France", "China"] * 50 + [f"Island {at}x" for at in range(30)]
    path = saved(y=[0, 0, 1, 1, 1] * 26, s=range(130), country=countries)
    assert len(audit_scores(path, "y", score="s", by="country").record.subgroups) == 1
