"""An audit of a file in each format, against the fastest bare reader and an audit of its frame.

Files that are joined by a key are only read and joined, on both sides.
"""

import gzip
import tempfile
import zipfile
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import arff
import numpy as np
import pandas as pd
import polars as pl
import pyreadstat
import xlwt

from benchmarks.flags import table
from benchmarks.harness import ODD_SIZES, race
from mlaudit import audit_scores
from mlaudit.inputs.reading import read_whole

ROWS = 10_000_000
KEYS = {
    "serial": lambda ids: ids,
    "19-digit": lambda ids: ids * 700_000_000_001 + 10**18,
    "text": lambda ids: "case_" + ids.cast(pl.String),
}
COLUMNS = ["label", "new", "old", "answer", "site", "amount"]
AUDITED = COLUMNS[:3]
# For formats whose writers are slow, or hold no more.
FEWER = ODD_SIZES[0], 61_000


@dataclass(frozen=True)
class Format:
    write: object
    """Takes a polars frame and a path."""
    peer: str
    read: object
    """Takes the path, and returns a frame."""
    keywords: dict = field(default_factory=dict)
    sizes: tuple = ODD_SIZES


def read_csv(path, **options):
    return pl.read_csv(path, columns=AUDITED, **options)


def delimited(keywords=None, **options):
    write = partial(pl.DataFrame.write_csv, **options)
    return Format(write, "polars", partial(read_csv, **options), keywords or {})


def encoded(encoding, /, **keywords):
    def write(frame, path):
        frame = frame.with_columns(site="医院" + pl.col("site"))
        path.write_text(frame.write_csv(), encoding=encoding)

    return Format(write, "polars", partial(read_csv, encoding=encoding), keywords)


def write_gzip(frame, path):
    path.write_bytes(gzip.compress(frame.write_csv().encode(), compresslevel=1))


def write_zip(frame, path):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("rows.csv", frame.write_csv())


def read_zip(path):
    with zipfile.ZipFile(path) as archive:
        return read_csv(archive.read("rows.csv"))


def write_xls(frame, path):
    book = xlwt.Workbook()
    sheet = book.add_sheet("rows")
    for row, cells in enumerate([frame.columns, *frame.rows()]):
        for column, cell in enumerate(cells):
            sheet.write(row, column, cell)
    book.save(path)


def write_arff(frame, path):
    kinds = [(c.name, "REAL" if c.dtype.is_numeric() else sorted(c.unique())) for c in frame]
    path.write_text(arff.dumps({"relation": "rows", "attributes": kinds, "data": frame.rows()}))


def read_arff(path):
    return pd.DataFrame(arff.loads(path.read_text())["data"], columns=COLUMNS)


def statistical(ending):
    write, read = (getattr(pyreadstat, f"{verb}_{ending}") for verb in ("write", "read"))
    return Format(
        lambda frame, path: write(frame.to_pandas(), path),
        "pyreadstat",
        lambda path: read(path, usecols=AUDITED)[0],
        sizes=FEWER,
    )


def native(name):
    return Format(getattr(pl.DataFrame, f"write_{name}"), "polars", getattr(pl, f"read_{name}"))


read_excel = partial(pl.read_excel, columns=AUDITED)
FORMATS = {
    "CSV": delimited(),
    "CSV with semicolons and decimal commas": delimited(separator=";", decimal_comma=True),
    "text with tabs, --delimiter": delimited({"delimiter": "tab"}, separator="\t"),
    "CSV with every cell quoted": Format(
        partial(pl.DataFrame.write_csv, quote_style="always"), "polars", read_csv
    ),
    "CSV, --no-header": Format(
        partial(pl.DataFrame.write_csv, include_header=False),
        "polars",
        partial(pl.read_csv, has_header=False, new_columns=COLUMNS),
        {"no_header": True, "label": "1", "score": ["2", "3"]},
    ),
    "CSV in GBK": encoded("gbk"),
    "CSV in UTF-16, --encoding": encoded("utf-16", encoding="utf-16"),
    "gzipped CSV": Format(write_gzip, "polars", read_csv),
    "zipped CSV": Format(write_zip, "polars", read_zip),
    "Parquet": Format(
        pl.DataFrame.write_parquet, "polars", partial(pl.read_parquet, columns=AUDITED)
    ),
    "Arrow": Format(pl.DataFrame.write_ipc, "polars", partial(pl.read_ipc, columns=AUDITED)),
    "JSON Lines": native("ndjson"),
    "JSON": native("json"),
    "xlsx, --sheet": Format(
        partial(pl.DataFrame.write_excel, worksheet="rows"),
        "polars",
        read_excel,
        {"sheet": "rows"},
        FEWER,
    ),
    "xls": Format(write_xls, "polars", read_excel, sizes=FEWER),
    "ARFF": Format(write_arff, "liac-arff", read_arff, sizes=FEWER),
    "SPSS": statistical("sav"),
    "Stata": statistical("dta"),
    "SAS transport": statistical("xport"),
}


def audit_file(title, form, rows):
    audit = partial(audit_scores, label="label", score=AUDITED[1:])
    with tempfile.TemporaryDirectory() as folder:
        form.write(table(rows).select(COLUMNS), path := Path(folder, "rows.data"))
        peers = {f"{form.peer}, then an audit of the frame": lambda: audit(form.read(path))}
        return [race(title, partial(audit, path, **form.keywords), peers)]


def join(form, keys, rows=ROWS):
    rng = np.random.default_rng(0)
    ids = KEYS[keys](pl.Series(np.arange(rows)))
    tables = {
        "truth": pl.DataFrame({"id": ids, "label": rng.integers(2, size=rows)}),
        "entry": pl.DataFrame({"id": ids[rng.permutation(rows)], "score": rng.random(rows)}),
    }
    with tempfile.TemporaryDirectory() as folder:
        truth, entry = paths = [Path(folder, f"{name}.{form}") for name in tables]
        for path, frame in zip(paths, tables.values(), strict=True):
            getattr(frame, f"write_{form}")(path)
        read = getattr(pl, f"read_{form}")

        def ours():
            arguments = {"join": entry, "id": "id"}
            return read_whole(truth, arguments, named=["label", "score"], only_named=True)

        def peer():
            return read(truth).join(read(entry), on="id")

        work = f"Read and join {rows // 10**6}M rows of {form}, {keys} keys"
        return [race(work, ours, {"polars": peer}, 1 / 1.5)]


def cases():
    for name, form in FORMATS.items():
        for rows in form.sizes:
            title = f"{rows:,} rows, {name}"
            yield title, partial(audit_file, title, form, rows)
    for form in "parquet", "csv":
        for keys in KEYS:
            yield f"join, {form}, {keys} keys", partial(join, form, keys)
