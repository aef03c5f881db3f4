"""One English and one Chinese table, saved in every form, give the same audit from the command."""

import csv
import gzip
import io
import json
import os
import subprocess
import sys
from datetime import date, timedelta

import numpy as np
import pandas as pd
import pytest

from mlaudit.cli import main

WORDS = {
    "en": (
        ["joined", "city", "income", "member", "score", "churn"],
        ["Paris", "São Paulo", "None"],
    ),
    "zh": (["注册日期", "城市", "收入", "会员", "得分", "是否流失"], ["北京", "上海", "广州"]),
}
CLASSES = {"en": ("no", "yes"), "zh": ("否", "是")}
JOINED, CITY, INCOME, MEMBER, SCORE, TARGET = range(6)


def sample(lang):
    rng = np.random.default_rng(0)
    header, cities = WORDS[lang]
    rows = [header]
    for at in range(48):
        left = int(rng.random() < 0.45)
        rows.append(
            [
                str(date(2024, 1, 1) + timedelta(int(rng.integers(360)))),
                cities[rng.integers(3)] if at % 11 != 5 else "",
                f"{rng.uniform(500, 9000) + 2000 * left:.2f}" if at % 13 != 7 else "",
                str(rng.integers(2)),
                f"{0.7 * rng.random() + 0.25 * left:.2f}",
                CLASSES[lang][left],
            ]
        )
    return rows


def text(rows, delimiter=",", end="\n", **options):
    out = io.StringIO()
    csv.writer(out, delimiter=delimiter, lineterminator=end, **options).writerows(rows)
    return out.getvalue()


def changed(rows, places, change):
    body = [[change(c) if at in places and c else c for at, c in enumerate(r)] for r in rows[1:]]
    return [rows[0], *body]


def full_width(word):
    return "".join(chr(ord(c) + 0xFEE0) if "!" <= c <= "~" else c for c in word)


def dated(form):
    return lambda rows: text(changed(rows, [JOINED], lambda c: form.format(date.fromisoformat(c))))


def missing(word):
    return lambda rows: text([[cell or word for cell in row] for row in rows])


def saved_by_pandas(method, **options):
    def save(rows):
        out = io.BytesIO()
        frame = pd.read_csv(io.StringIO(text(rows)), keep_default_na=False, na_values=[""])
        getattr(frame, method)(out, **options)
        return out.getvalue()

    return save


def european(cell):
    return f"{float(cell):,.2f}".translate(str.maketrans(",.", ".,"))


FORMS = {
    "semicolons": lambda r: text(r, ";"),
    "tabs": lambda r: text(r, "\t"),
    "bars": lambda r: text(r, "|"),
    "decimal commas": lambda r: text(changed(r, [INCOME, SCORE], european), ";"),
    "thousands": lambda r: text(changed(r, [INCOME], lambda c: f"{float(c):,.2f}")),
    "percent": lambda r: text(changed(r, [SCORE], lambda c: f"{float(c):.0%}")),
    "bom": lambda r: text(r).encode("utf-8-sig"),
    "utf-16": lambda r: text(r, "\t", "\r\n").encode("utf-16"),
    "code page": lambda r: text(r).encode("cp1252" if r[0][0].isascii() else "gbk"),
    "cr": lambda r: text(r, end="\r"),
    "crlf": lambda r: text(r, end="\r\n"),
    "titles": lambda r: "Export\nMade by,admin\n\n" + text(r),
    "blank rows": lambda r: text([*r[:5], [], [""] * 6, *r[5:], [], []]),
    "empty columns": lambda r: text([["", *row[:2], "", *row[2:], ""] for row in r]),
    "quoted newlines": lambda r: text(changed(r, [CITY], lambda c: c + "\nx")),
    "all quoted": lambda r: text(r, quoting=csv.QUOTE_ALL),
    "spaces": lambda r: text([[f" {cell} " for cell in row] for row in r]),
    "R write.csv": lambda r: text([[at or "", *row] for at, row in enumerate(r)]),
    "R write.table": lambda r: text([r[0], *([at, *x] for at, x in enumerate(r[1:], 1))], "\t"),
    "capitals": lambda r: text(
        [[c.upper() for c in r[0]], *changed(r[:9], [5], str.upper)[1:], *r[9:]]
    ),
    "full width": lambda r: text([[full_width(cell) for cell in row] for row in r[:3]] + r[3:]),
    "1, 1.0, TRUE": lambda r: text(
        changed(r[:9], [MEMBER], {"0": "FALSE", "1": "TRUE"}.get)
        + changed(r[8:], [MEMBER], lambda c: c + ".0")[1:]
    ),
    **{f"missing as {word}": missing(word) for word in ("NA", "N/A", "null", "?")},
    "day first": dated("{:%d/%m/%Y}"),
    "month first": dated("{0.month}/{0.day}/{0.year}"),
    "month names": dated("{:%d %b %Y}"),
    "Chinese dates": dated("{0.year}年{0.month}月{0.day}日"),
    "total row": lambda r: text([*r, ["Total", "", "250000", "20", "21.5", ""]]),
    "gzip": lambda r: gzip.compress(text(r).encode()),
    "xlsx": saved_by_pandas("to_excel", index=False, startrow=2, startcol=1),
    "parquet": saved_by_pandas("to_parquet"),
    "json lines": saved_by_pandas("to_json", orient="records", lines=True, force_ascii=False),
}


def commands(lang, path):
    names = WORDS[lang][0]
    return [
        ["scores", str(path), "--label", names[TARGET], "--score", f"m={names[SCORE]}", "--json"],
        [
            "models",
            str(path),
            "--target",
            names[TARGET],
            "--model",
            "logistic",
            "--cv",
            "3",
            "--json",
        ],
    ]


def figures(printed):
    return {
        (name, part, key): estimate["value"]
        for name, model in json.loads(printed)["models"].items()
        for part in ("cv", "test")
        for key, estimate in (model.get(part) or {}).get("metrics", {}).items()
    }


def audit(lang, content, path, capsys):
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    found = {}
    for command in commands(lang, path):
        assert main(command) == 0, capsys.readouterr().err
        found |= figures(capsys.readouterr().out)
    assert {("m", "test", "roc_auc"), ("logistic", "cv", "roc_auc")} <= found.keys()
    return found


@pytest.fixture(scope="module")
def clean():
    return {}


@pytest.fixture(params=WORDS)
def lang(request, clean, tmp_path, capsys):
    if (lang := request.param) not in clean:
        clean[lang] = audit(lang, text(sample(lang)), tmp_path / "clean.csv", capsys)
    return lang


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_figures(form, lang, clean, tmp_path, capsys):
    found = audit(lang, FORMS[form](sample(lang)), tmp_path / "table.data", capsys)
    assert found == pytest.approx(clean[lang], abs=1e-9)


def test_standard_input_under_an_ascii_locale(lang, clean):
    ascii_only = {"LC_ALL": "C", "LANG": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    found = {}
    for command in commands(lang, "-"):
        run = subprocess.run(
            [sys.executable, "-m", "mlaudit", *command],
            input=FORMS["code page"](sample(lang)),
            env=os.environ | ascii_only,
            capture_output=True,
        )
        assert run.returncode == 0, run.stderr
        found |= figures(run.stdout)
    assert found == pytest.approx(clean[lang], abs=1e-9)


BROKEN = {
    "is empty": b"",
    "no data rows": b"score,churn\n",
    "cut short": text(sample("en")).encode()[:-12],
    "never closed": text(sample("en"), quoting=csv.QUOTE_ALL).encode()[:-3],
    "not a table": np.random.default_rng(0).bytes(5000),
    "gzip": FORMS["gzip"](sample("en"))[:-40],
    "workbook": FORMS["xlsx"](sample("en"))[:-400],
    "Parquet": FORMS["parquet"](sample("en"))[:-400],
    "JSON": FORMS["json lines"](sample("en"))[:-9],
}


@pytest.mark.parametrize("cause", BROKEN)
def test_a_broken_file_exits_2_with_one_line(cause, tmp_path, capsys):
    path = tmp_path / "broken.csv"
    path.write_bytes(BROKEN[cause])
    assert main([*commands("en", path)[0], "--lang", "en"]) == 2
    (line,) = capsys.readouterr().err.strip().splitlines()
    assert "broken.csv" in line
    assert cause in line
