"""The table of precision, recall and F1 by class."""

from __future__ import annotations

import numbers
from collections.abc import Sequence
from typing import Any, Literal, TypeAlias, TypedDict, Unpack, overload

from numpy.typing import ArrayLike

from mlaudit.core.arrays import as_array
from mlaudit.core.types import Label
from mlaudit.messages import InputError
from mlaudit.metrics.class_counts import (
    MEASURES,
    Average,
    ZeroDivision,
    check_zero_division,
    count_classes,
    count_rows,
)
from mlaudit.metrics.indicators import Targets
from mlaudit.metrics.multilabel import MultilabelRows, validate_targets

# Programs read these headings, so they are scikit-learn's in every language.
_COLUMNS = ("precision", "recall", "f1-score", "support")

_Line = tuple[str, Sequence[float]]
# "accuracy" holds a float and other keys a dict; as a union, report["cat"]["recall"] would fail.
Report: TypeAlias = dict[str, Any]


class _ReportOptions(TypedDict, total=False):
    labels: ArrayLike | None
    target_names: Sequence[str] | None
    sample_weight: ArrayLike | None
    digits: int
    zero_division: ZeroDivision


@overload
def classification_report(
    y_true: Targets,
    y_pred: Targets,
    *,
    output_dict: Literal[False] = ...,
    **options: Unpack[_ReportOptions],
) -> str: ...
@overload
def classification_report(
    y_true: Targets,
    y_pred: Targets,
    *,
    output_dict: Literal[True],
    **options: Unpack[_ReportOptions],
) -> Report: ...
@overload
def classification_report(
    y_true: Targets, y_pred: Targets, *, output_dict: bool, **options: Unpack[_ReportOptions]
) -> str | Report: ...
def classification_report(
    y_true: Targets,
    y_pred: Targets,
    *,
    labels: ArrayLike | None = None,
    target_names: Sequence[str] | None = None,
    sample_weight: ArrayLike | None = None,
    digits: int = 2,
    output_dict: bool = False,
    zero_division: ZeroDivision = "warn",
) -> str | Report:
    """Each class's precision, recall, F1 and size, with their averages.

    Args:
        y_true: The true classes, or a 0/1 column for each label.
        y_pred: The predicted ones, in the same form.
        labels: The classes, or the numbers of the columns, to list in order; all by default.
        target_names: A name to show for each of those classes.
        sample_weight: A weight for each row. Rows of weight zero are left out.
        digits: Decimals in the text.
        output_dict: Give the unrounded figures in place of text.
        zero_division: What stands for 0/0. ``"warn"`` gives NaN with a warning, and so does a mean
            over it; 0 or 1 takes its place; ``np.nan`` leaves it out of the mean.

    Returns:
        The table as text, or as a dict of its lines, each a dict by column. ``"accuracy"`` holds
        one float.

    Examples:
        >>> print(classification_report(["cat", "dog", "dog"], ["cat", "cat", "dog"]), end="")
                      precision    recall  f1-score   support
        <BLANKLINE>
                 cat       0.50      1.00      0.67         1
                 dog       1.00      0.50      0.67         2
        <BLANKLINE>
            accuracy                           0.67         3
           macro avg       0.75      0.75      0.67         3
        weighted avg       0.83      0.67      0.67         3
    """
    check_zero_division(zero_division)
    if not isinstance(digits, numbers.Integral) or digits < 0:
        raise InputError("metrics.digits", value=repr(digits))
    rows = validate_targets(y_true, y_pred, sample_weight, labels)
    multilabel = isinstance(rows, MultilabelRows)
    chosen = count_classes(rows, labels, zero_division)
    if target_names is not None:
        names = [str(name) for name in target_names]
    elif multilabel:
        names = [str(column) for column in chosen.classes]
    else:
        names = _class_names(chosen.classes, [y_true, y_pred] if labels is None else [labels])
    if len(names) != len(chosen.classes):
        raise InputError("metrics.target_names", names=len(names), count=len(chosen.classes))

    def measure(average: Average) -> list[Any]:
        quiet = average is not None  # the classes' own lines have given the reasons
        return [chosen.measure(name, average, quiet=quiet) for name in MEASURES]

    support = chosen.counts.actual
    figures = zip(*(column.tolist() for column in (*measure(None), support)), strict=True)
    by_class = list(zip(names, figures, strict=True))
    total = support.sum().item()
    is_accuracy = not multilabel and set(chosen.classes) >= set(rows.classes)
    averages: list[_Line] = [
        ("accuracy" if is_accuracy else "micro avg", [*measure("micro"), total]),
        ("macro avg", [*measure("macro"), total]),
        ("weighted avg", [*measure("weighted"), total]),
    ]
    if isinstance(rows, MultilabelRows):
        by_row = count_rows(rows, zero_division)
        means: list[Any] = [by_row.measure(name, "samples") for name in MEASURES]
        averages.append(("samples avg", [*means, total]))
    return _as_dict(by_class, averages) if output_dict else _as_text(by_class, averages, digits)


def _class_names(classes: tuple[Label, ...], columns: list[Any]) -> list[str]:
    """Classes that came as floats are written as floats, since callers look them up by name."""
    samples = (column[:1] if isinstance(column, list | tuple) else column for column in columns)
    if not isinstance(classes[0], str) and any(
        as_array(sample, "labels").dtype.kind == "f" for sample in samples
    ):
        return [str(float(label)) for label in classes]
    return [str(label) for label in classes]


def _as_dict(by_class: Sequence[_Line], averages: Sequence[_Line]) -> Report:
    report: Report = {
        name: dict(zip(_COLUMNS, map(float, figures), strict=True))
        for name, figures in (*by_class, *averages)
    }
    if len(report) < len(by_class) + len(averages):
        raise InputError("metrics.names_collide")
    if averages[0][0] == "accuracy":
        report["accuracy"] = report["accuracy"]["precision"]
    return report


def _as_text(by_class: Sequence[_Line], averages: Sequence[_Line], digits: int) -> str:
    width = max(digits, *(len(name) for name, _ in (*by_class, *averages)))
    layout = f"{{:>{width}}} " + " {:>9}" * len(_COLUMNS) + "\n"

    def line(name: str, figures: Sequence[float], blanks: int = 0) -> str:
        shares = [f"{share:.{digits}f}" for share in figures[blanks:-1]]
        return layout.format(name, *[""] * blanks, *shares, figures[-1])

    classes = "".join(line(name, figures) for name, figures in by_class)
    means = "".join(line(name, row, 2 if name == "accuracy" else 0) for name, row in averages)
    return "\n".join([layout.format("", *_COLUMNS), classes, means])
