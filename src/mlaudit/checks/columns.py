"""What the checks of a table share: reading its headers, and coding and crossing its columns."""

from __future__ import annotations

import re
from typing import NamedTuple

import numpy as np
import polars as pl

from mlaudit.core.types import Ints, Values
from mlaudit.resampling.splits import Splits

LIFT = 0.05
"""The least gain in AUC from a fault that counts as changing the result."""

_KEY_WORDS = frozenset(
    {"id", "ids", "uid", "uuid", "guid", "key", "idx", "rowid", "row", "serial", "unnamed"}
    | {"no", "nr", "number", "ref", "pid", "mrn"}
)
_KEY_SIGNS = re.compile("编号|序号|单号|账号|帐号|卡号|学号|工号|证号|住院号|病历号|标识")
# A code may be a key, or just a category such as an industry.
_CODE_SIGNS = re.compile("代号|编码|代码")
_NAME_SIGNS = re.compile(r"name|e.?mail|phone|姓名|名称|名字|邮箱|电话|手机", re.IGNORECASE)
_ENTITY_SIGNS = re.compile(
    "patient|subject|customer|client|user|participant|speaker|household|account|device|session"
    "|患者|病人|受试|客户|用户|被试",
    re.IGNORECASE,
)


def sounds_like_key(header: str) -> bool:
    words = re.findall(r"[A-Z]+(?![a-z])|[A-Za-z][a-z]*", header)
    ends = {word.lower() for word in words[-1:]} | ({"id"} & {word.lower() for word in words})
    return bool(ends & _KEY_WORDS or _KEY_SIGNS.search(header) or _CODE_SIGNS.search(header))


def sounds_like_name(header: str) -> bool:
    return bool(_NAME_SIGNS.search(header))


def sounds_like_entity(header: str) -> bool:
    """``patient`` and ``customer_id`` do; ``customer_age`` does not."""
    if _CODE_SIGNS.search(header):
        return bool(_ENTITY_SIGNS.search(header))
    return sounds_like_key(header) or bool(_ENTITY_SIGNS.fullmatch(header.strip().rstrip("s")))


def is_whole(cells: pl.Series) -> bool:
    return cells.dtype.is_integer() or (cells.dtype.is_float() and bool((cells % 1 == 0).all()))


def ranks(cells: pl.Series) -> Values:
    """Equal cells get equal codes from 0, in sorted order; missing ones get -1."""
    return cells.rank("dense").fill_null(0).to_numpy().astype(np.int64) - 1


def binned(cells: pl.Series, bins: int) -> Values:
    """Quantiles, or the commonest levels and a rest, as codes from 1; 0 is missing."""
    if cells.dtype == pl.String:
        codes = ranks(cells) + 1
        sizes = np.bincount(codes)
        common = np.argsort(-sizes[1:], kind="stable")[:bins] + 1
        common = common[sizes[common] > 1]
        table = np.full(len(sizes), bins + 1)
        table[0], table[common] = 0, np.arange(1, len(common) + 1)
        return table[codes]
    values = cells.to_physical().cast(pl.Float64).to_numpy()
    known = np.sort(values[~np.isnan(values)])
    edges = np.unique(known)
    if len(edges) > bins:
        edges = np.unique(known[np.arange(bins) * len(known) // bins])
    return np.where(np.isnan(values), 0, edges.searchsorted(values, "right"))


def cross_table(first: Ints, second: Ints) -> Values:
    width = int(second.max()) + 1
    cells = first.astype(np.int64) * width + second
    return np.bincount(cells, minlength=(int(first.max()) + 1) * width).reshape(-1, width) * 1.0


class Agreement(NamedTuple):
    excess: float
    """How far rows of one key agree in class: 0 is as by chance, and 1 is always."""
    noise: float
    """The standard error of that, were it 0."""
    share: float
    """The largest share of any class's rows whose key occurs again."""


def class_agreement(key: Ints, truth: Ints) -> Agreement:
    _, key, sizes = np.unique(key, return_inverse=True, return_counts=True)
    cell = key * (int(truth.max()) + 1) + truth
    _, cell, alike = np.unique(cell, return_inverse=True, return_counts=True)
    repeated = sizes[key] > 1
    totals = np.bincount(truth)
    repeats = np.bincount(truth[repeated], minlength=len(totals))
    agreeing = np.bincount(
        truth[repeated], ((alike[cell] - 1) / (sizes[key] - 1).clip(1))[repeated], len(totals)
    )
    judged = (repeats >= 10) & (totals < len(truth))
    if not judged.any():
        return Agreement(0.0, 1.0, 0.0)
    chance = totals[judged] / len(truth)
    excess = (agreeing[judged] / repeats[judged] - chance) / (1 - chance)
    noise = np.sqrt(2 * np.sum(1 / (sizes[key][repeated] - 1))) / np.count_nonzero(repeated)
    return Agreement(excess.mean(), noise, (repeats[judged] / totals[judged]).max())


def crossing(key: Ints, splits: Splits) -> float:
    """The share of the first folds' test rows whose key is also among their training rows."""
    folds = splits.folds[:10]
    return float(np.concatenate([np.isin(key[f.test], key[f.train]) for f in folds]).mean())
