"""``mlaudit predict``: write a model's answers for a table, and say what they mean."""

from __future__ import annotations

import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import polars as pl

from mlaudit.cli.printing import printing
from mlaudit.core.files import replace_files
from mlaudit.core.records import Finding
from mlaudit.fitting.loading import load_model
from mlaudit.fitting.predictor import Predictor
from mlaudit.messages import Message
from mlaudit.report import outputs
from mlaudit.report.text import printable
from mlaudit.tables.source import STANDARD_INPUT
from mlaudit.tables.write import check_format, write_blocks


def predict(
    model: str, table: str, out: Path, lang: str, id: Sequence[str] = (), **reading: Any
) -> int:
    _check_output(out, model, table)
    predictor = load_model(model).predictor()
    findings: list[Finding] = []
    rows = 0

    def blocks() -> Iterator[pl.DataFrame]:
        nonlocal rows
        for block in predictor.tabulate(table, findings.extend, ids=id, **reading):
            rows += len(block)
            yield block

    replace_files({out: lambda draft: write_blocks(blocks(), draft, outputs.PREDICT_MARK)})
    with suppress(OSError):  # The file is whole, whatever has become of the console.
        for finding in findings:
            words = {part: finding.words(part) for part in ("text", "remedy")}
            said = Message(f"predict.{finding.severity}", **words).render(lang)
            print(f"mlaudit: {printable(said)}", file=sys.stderr, flush=True)
    with printing():
        for message in Message("predict.written", path=str(out), rows=rows), *_meaning(predictor):
            print(printable(message.render(lang)))
    return 0


def _check_output(out: Path, model: str, table: str) -> None:
    outputs.check_not_input(out, model)
    if table != STANDARD_INPUT:
        outputs.check_not_input(out, table)
        outputs.check_outside_input(out, table)
    check_format(out)
    outputs.check_replaceable(out, outputs.is_predict_output)


def _meaning(predictor: Predictor) -> Iterator[Message]:
    labels, figure = predictor.labels.tolist(), predictor.figure
    if figure is None:
        yield Message("predict.only_classes")
    elif len(labels) > 2:
        yield Message(f"predict.{figure}.each_class")
    else:
        yield Message(f"predict.{figure}.positive", positive=labels[1])
        rule = "own_rule" if predictor.threshold is None else "threshold"
        threshold = predictor.threshold
        yield Message(f"predict.{figure}.{rule}", positive=labels[1], threshold=threshold)
