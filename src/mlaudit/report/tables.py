"""Tables of figures, already in words, for the HTML page and for Markdown."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, NamedTuple

from mlaudit.report import text
from mlaudit.report.charts.curves import MOST_CURVES
from mlaudit.report.charts.matrix import MOST_CLASSES, mixups
from mlaudit.report.view import Cell, View

if TYPE_CHECKING:
    from mlaudit.core.records import Estimate

_MODELS_TO_A_TABLE = 5
_EVERYDAY = (
    "roc_auc", "average_precision", "accuracy", "balanced_accuracy", "precision", "recall",
    "specificity", "f1", "brier", "log_loss",
)  # fmt: skip


class Table(NamedTuple):
    headers: list[Cell]
    rows: list[list[Cell]]
    """The first cell of a row names it."""
    caption: str = ""


def metric_tables(view: View) -> list[Table]:
    """Every metric with its meaning, for a few models at a time so that a page can hold them."""
    names = list(view.reported)[:MOST_CURVES]
    starts = range(0, len(names), _MODELS_TO_A_TABLE)
    return [_metric_table(view, names[start : start + _MODELS_TO_A_TABLE]) for start in starts]


def _metric_table(view: View, names: list[str]) -> Table:
    deciding = view.record.verdict.metric
    keys = dict.fromkeys([deciding, *_EVERYDAY, *view.part.metrics])
    rows = []
    for key in (key for key in keys if key in view.part.metrics):
        cells = [_explained(view, view.reported[name].metrics.get(key)) for name in names]
        rows.append([Cell(view.metric(key), view.say(f"metric.{key}.meaning")), *cells])
    headers = [Cell(view.say("report.metric")), *(Cell(text.shorten(name)) for name in names)]
    return Table(headers, rows)


def _explained(view: View, estimate: Estimate | None) -> Cell:
    if estimate is None:
        return Cell(view.say("word.undefined"))
    cell = view.cell(estimate)
    if math.isnan(estimate.value):
        return cell._replace(detail=view.reason(estimate))
    return cell._replace(text=cell.text + "†") if estimate.pooled and view.on_folds else cell


def metrics_caption(view: View) -> str:
    """Which rows the figures come from, and how they were averaged."""
    estimates = [each for part in view.reported.values() for each in part.metrics.values()]
    pooled = any(each.pooled and not math.isnan(each.value) for each in estimates)
    total = len(view.reported)
    return view.join(
        [
            view.say("report.metrics.intro", level=view.level),
            view.say("chart.on_rows", rows=view.rows),
            view.say("report.metrics.means") if view.on_folds else "",
            view.say("report.metrics.pooled") if view.on_folds and pooled else "",
            view.say("report.metrics.macro") if not view.binary else "",
            view.say("chart.best_few", shown=MOST_CURVES, total=total)
            if total > MOST_CURVES
            else "",
        ]
    )


def class_table(view: View) -> Table:
    """The best model's figures for each class; of very many classes, those with the lowest F1."""
    figures = view.part.per_class
    kept = list(range(len(figures)))
    caption = view.say("report.classes.caption")
    if len(figures) > MOST_CLASSES:
        f1 = [each["f1"].value for each in figures]
        kept = sorted(kept, key=lambda i: math.inf if math.isnan(f1[i]) else f1[i])[:MOST_CLASSES]
        caption = view.say("report.classes.worst", shown=MOST_CLASSES, total=len(figures))
    keys = [key for key in figures[0] if any(not math.isnan(c[key].value) for c in figures)]
    rows = [
        [
            Cell(view.classes[index]),
            Cell(text.count(sum(view.part.confusion[index]))),
            *(view.cell(figures[index][key]) for key in keys),
        ]
        for index in kept
    ]
    size = view.say("report.weight" if view.weighted else "report.size")
    headers = [view.say("report.class"), size, *map(view.metric, keys)]
    return Table([Cell(header) for header in headers], rows, caption)


def mixup_table(view: View) -> Table:
    size = "report.weight" if view.weighted else "report.size"
    keys = ["chart.confusion.y", "report.mixups.taken_for", size, "report.mixups.share"]
    rows = [[Cell(words) for words in mixup] for mixup in mixups(view)]
    return Table([Cell(view.say(key)) for key in keys], rows)


def calibration_table(view: View) -> Table:
    """Each model's calibration and losses, above those of always predicting the classes' shares."""
    lines = ("slope", "intercept", "in_the_large")
    losses = ("brier", "log_loss")
    rows, baseline = [], []
    for name, part in list(view.contenders.items())[:MOST_CURVES]:
        if found := part.calibration:
            estimates = [
                *(getattr(found, key) for key in lines),
                *(part.metrics[k] for k in losses),
            ]
            rows.append([Cell(text.shorten(name)), *(_explained(view, e) for e in estimates)])
            baseline = [found.baseline_brier, found.baseline_log_loss]
    if rows:
        blanks = [Cell("–")] * len(lines)
        name_cell = Cell(view.say("report.calibration.baseline"))
        rows.append([name_cell, *blanks, *(Cell(text.number(loss)) for loss in baseline)])
    headers = [
        Cell(view.say("report.model")),
        *(
            Cell(
                view.say(f"report.calibration.{key}"), view.say(f"report.calibration.{key}_meaning")
            )
            for key in lines
        ),
        *(Cell(view.metric(key), view.say("report.calibration.lower")) for key in losses),
    ]
    return Table(headers, rows)
