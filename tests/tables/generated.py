"""Tables of every column type, each cell both as its value and as someone would write it."""

import csv
from datetime import datetime, timedelta
from typing import NamedTuple

import numpy as np
import pandas as pd
from hypothesis import strategies as st

ROWS = 90
SWAPPED_MARKS = str.maketrans(",.", ".,")


def numbers(scale, places, write):
    def make(signal):
        values = np.round(scale * np.exp(signal), places).tolist()
        return values, [write(value) for value in values]

    return make


def dates(write):
    def make(signal):
        values = [datetime(2023, 6, 1) + timedelta(round(90 * each)) for each in signal]
        return values, [write(value) for value in values]

    return make


def words(*levels):
    def make(signal):
        values = [levels[rank * len(levels) // ROWS] for rank in signal.argsort().argsort()]
        return values, values

    return make


def flags(no, yes):
    return lambda signal: ((signal > 0).tolist(), np.where(signal > 0, yes, no).tolist())


def sentences(signal):
    values = [f"{'happy' if each > 0 else 'angry'} call {at}" for at, each in enumerate(signal)]
    return values, values


def vectors(signal):
    values = [[round(each, 2), round(each**2, 2)] for each in signal.tolist()]
    return values, [str(value) for value in values]


COLUMNS = {
    "plain": numbers(3, 3, str),
    "whole": numbers(9, 0, "{:.0f}".format),
    "thousands": numbers(900, 0, "{:,.0f}".format),
    "only_thousands": numbers(50_000, -2, lambda v: f"{min(v, 999_000):,.0f}"),
    "money": numbers(900, 2, "${:,.2f}".format),
    "european": numbers(2, 3, lambda v: f"{v:,}".translate(SWAPPED_MARKS)),
    "european_thousands": numbers(900, 1, lambda v: f"{v:,.10g}".translate(SWAPPED_MARKS)),
    "kilograms": numbers(30, 1, "{} kg".format),
    "wan": numbers(50_000, -2, lambda v: f"{v / 10_000:g}万元"),
    "euros": numbers(900, 2, "EUR {:.2f}".format),
    "percent": numbers(0.03, 3, "{:.1%}".format),
    "iso": dates("{:%Y-%m-%d}".format),
    "day_first": dates("{:%d/%m/%Y}".format),
    "month_first": dates("{0.month}/{0.day}/{0:%y}".format),
    "month_name": dates("{:%d %b %Y}".format),
    "chinese": dates("{0.year}年{0.month}月{0.day}日".format),
    "serial_date": dates(lambda day: str((day - datetime(1899, 12, 30)).days)),
    "city": words("Paris", "São Paulo", "北京", "None"),
    "region": words("EU", "NA", "AS"),
    "genotype": words("BB", "Bb", "bb"),
    "version": words("2.1", "2.10", "2.2", "2.3"),
    "postcode": words("00501", "02134", "94110"),
    "band": words("1", "2", "3+"),
    "member": flags("FALSE", "TRUE"),
    "note": sentences,
    "embedding": vectors,
}


class Generated(NamedTuple):
    values: pd.DataFrame
    text: pd.DataFrame


@st.composite
def tables(draw):
    names = draw(st.lists(st.sampled_from(sorted(COLUMNS)), min_size=1, max_size=5, unique=True))
    return make_table(names, draw(st.integers(0, 999)), draw(st.sampled_from([0, 0.1])))


def make_table(names, seed, gaps):
    random = np.random.default_rng(seed)
    y = np.arange(ROWS) % 2
    values, text = {"y": y, "x": random.normal(size=ROWS).round(2)}, {}
    text = {name: list(map(str, cells)) for name, cells in values.items()}
    for name in names:
        absent = random.random(ROWS) < gaps
        made = COLUMNS[name]((0.6 * random.normal(size=ROWS) + 0.5 * y - 0.25).clip(-2, 2))
        values[name], text[name] = (
            [None if gap else cell for cell, gap in zip(cells, absent, strict=True)]
            for cells in made
        )
    return Generated(pd.DataFrame(values), pd.DataFrame(text))


def write_csv(text, path):
    text.to_csv(path, index=False, quoting=csv.QUOTE_MINIMAL)
    return path
