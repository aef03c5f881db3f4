"""Telling keys and names from measurements, by a column's header and its cells."""

from __future__ import annotations

import re
from collections.abc import Sequence

import numpy as np
import polars as pl

_FEWEST_ROWS = 10
# Shares of the rows that are distinct. A few copied rows must not hide a key.
_UNIQUE, NEARLY_UNIQUE = 0.95, 0.8
_LONGEST_SPAN = 1.5
_UNEVEN = 0.1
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
    "|store|shop|branch|product|post.?code|zip.?code|zip|hospital|clinic|school|site"
    "|患者|病人|受试|客户|用户|被试|门店|店铺|商品|邮编|医院|学校",
    re.IGNORECASE,
)
_CODE_WORDS = frozenset(
    {"code", "hosp", "hospital", "clinic", "site", "center", "centre", "ward", "school", "store"}
    | {"shop", "branch", "office", "plant", "dept", "department", "team", "product", "device"}
    | {"region", "state", "county", "district", "province", "city", "country", "area", "precinct"}
    | {"zip", "zipcode", "postcode", "fips", "npi", "type", "category", "cluster", "segment"}
)
_CODE_ENDINGS = re.compile("(地区|省份?|城市|科室|医院|学校|门店|网点|机构|渠道|类型|类别)$")
_PERIOD_WORDS = re.compile("month|week|year|hour|月|周|年份", re.IGNORECASE)
_PERSON_WORDS = frozenset(
    {"patient", "subject", "customer", "client", "user", "participant", "person", "employee"}
    | {"student", "applicant", "borrower", "member", "speaker", "household", "account"}
)
_PERSON_SIGNS = re.compile("姓名|名字|^(患者|病人|客户|用户|员工|学生)(名称)?$")
_QUANTITY_WORDS = frozenset(
    {"age", "amount", "amt", "count", "cnt", "n", "num", "total", "size"}
    | {"score", "income", "price"}
    | {"tenure", "duration", "length", "balance", "weight", "height", "visits", "quantity", "qty"}
    | {"years", "months", "weeks", "days", "hours", "minutes"}
)
_QUANTITY_SIGNS = re.compile("年龄|岁|金额|[次天月人件]数|数量|年限|时长|收入|余额|分数")
_CALENDAR = re.compile(r"year|quarter|month|week|day|年份?|月|周|.*(月份|季度)", re.IGNORECASE)
_DEVELOPMENT_SAMPLE = re.compile(
    r"(train(ing)?|dev(elopment)?|build|base(line)?|ref(erence)?)(?![a-z])|开发|训练|建模|基准",
    re.I,
)
_LATER_SAMPLE = re.compile(
    r"(test|val(id(ation)?)?|oot|oos|hold.?out|out.of.time)(?![a-z])|测试|验证|跨时间|时间外", re.I
)


def sounds_like_key(header: str) -> bool:
    words = _words(header)
    ends = {*words[-1:]} | ({"id"} & {*words})
    return bool(ends & _KEY_WORDS or _KEY_SIGNS.search(header) or _CODE_SIGNS.search(header))


def _words(header: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Za-z][a-z]*", header)]


def sounds_like_calendar(header: str) -> bool:
    return bool(_CALENDAR.fullmatch(header))


def sounds_like_quantity(header: str) -> bool:
    return bool(_QUANTITY_WORDS.intersection(_words(header)) or _QUANTITY_SIGNS.search(header))


def sounds_like_code(header: str) -> bool:
    """Whole numbers under such a heading have no order."""
    is_code = _CODE_WORDS.intersection(_words(header)[-1:]) or _CODE_ENDINGS.search(header)
    return bool(is_code or sounds_like_key(header)) and not sounds_like_quantity(header)


def sounds_like_period(header: str) -> bool:
    return bool(_PERIOD_WORDS.search(header))


def sounds_like_person(header: str) -> bool:
    """``patient`` and ``customer_name`` do; ``patient_age`` and ``clinic_name`` do not."""
    words = {*_words(header)} - {"name", "id", "first", "last", "full"}
    bare_name = not words and "name" in _words(header)
    return bare_name or bool(_PERSON_SIGNS.search(header) or (words and words <= _PERSON_WORDS))


def may_name_people(header: str, levels: Sequence[object] | None) -> bool:
    """Whether a column's values could identify people, however often they repeat."""
    from mlaudit.inputs.levels import holds_addresses

    if levels is not None and {*map(str, levels)} <= {"0", "1", "True", "False", "Yes", "No"}:
        return False  # It only says whether a row has a phone, or is a member's.
    is_key = sounds_like_key(header) and not _CODE_SIGNS.search(header)
    personal = sounds_like_name(header) or sounds_like_person(header)
    return is_key or personal or holds_addresses(levels or ())


def sounds_like_name(header: str) -> bool:
    return bool(_NAME_SIGNS.search(header))


def sounds_like_entity(header: str) -> bool:
    """``patient`` and ``customer_id`` do; ``customer_age`` does not."""
    if _CODE_SIGNS.search(header):
        return bool(_ENTITY_SIGNS.search(header))
    return sounds_like_key(header) or bool(_ENTITY_SIGNS.fullmatch(header.strip().rstrip("s")))


def sounds_like_development(level: str) -> bool:
    return bool(_DEVELOPMENT_SAMPLE.match(level))


def sound_like_samples(levels: Sequence[object]) -> bool:
    """Such as train, test and oot."""
    named = sum(
        sounds_like_development(w) or bool(_LATER_SAMPLE.match(w)) for w in map(str, levels)
    )
    return named > max(1, len(levels) / 2)


def is_whole(cells: pl.Series) -> bool:
    if not cells.dtype.is_float():
        return cells.dtype.is_integer()
    # One cell settles it for most measurements.
    return not (len(cells) and (cells[0] or 0) % 1) and bool((cells % 1 == 0).all())


def identifies(cells: pl.Series, kind: str) -> bool:
    """Whether a column is a key or a row counter."""
    rows, cells = len(cells), cells.drop_nulls()
    # A column that is often empty carries information in being filled in.
    if len(cells) < max(_FEWEST_ROWS, _UNIQUE * rows) or not (
        cells.dtype == pl.String or is_whole(cells)
    ):
        return False
    distinct = cells.n_unique() / rows
    if distinct < NEARLY_UNIQUE:
        return False
    if sounds_like_key(cells.name) or (cells.dtype == pl.String and sounds_like_name(cells.name)):
        return True
    if distinct < _UNIQUE:
        return False
    if cells.dtype == pl.String:  # codes, unlike sentences, have no spaces and no Chinese words
        return kind != "text" or float(cells.str.contains(r"\s|\p{Han}{4}").sum()) < len(cells) / 2
    values = cells.cast(pl.Float64).to_numpy()
    span, usual_step = np.ptp(values), np.median(np.diff(np.sort(values)))
    if span < _LONGEST_SPAN * rows or usual_step == 1:  # One run of numbers, or several.
        return True
    # A counter with gaps runs evenly down the file; a measurement that it is sorted by bunches up.
    steady = np.linspace(values[0], values[-1], len(values))
    in_order = cells.is_sorted() or cells.is_sorted(descending=True)
    return in_order and bool(np.abs(values - steady).max() < _UNEVEN * span)
