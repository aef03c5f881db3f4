"""``mlaudit predict``: write a model's answers for a table, and say what they mean."""

from __future__ import annotations

import sys
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from mlaudit.cli.printing import printing
from mlaudit.core.files import replace_files
from mlaudit.fitting import trained
from mlaudit.fitting.predictions import FilePredictions
from mlaudit.messages import Message
from mlaudit.report import outputs
from mlaudit.report.text import printable
from mlaudit.tables.source import STANDARD_INPUT
from mlaudit.tables.write import check_format, write_blocks


def predict(
    model: str, table: str, out: Path, lang: str, id: Sequence[str] = (), **reading: Any
) -> int:
    _check_output(out, model, table)
    results = FilePredictions(trained.load(model))
    blocks = results.blocks(table, ids=id, **reading)
    with closing(blocks):
        replace_files({out: lambda draft: write_blocks(blocks, draft, outputs.PREDICT_MARK)})
    with suppress(OSError):  # The file is whole, whatever has become of the console.
        for finding in results.findings:
            words = {part: finding.words(part) for part in ("text", "remedy")}
            said = Message(f"predict.{finding.severity}", **words).render(lang)
            print(f"mlaudit: {printable(said)}", file=sys.stderr, flush=True)
    with printing():
        for message in (
            Message("predict.written", path=str(out), rows=results.rows),
            *_meaning(results),
        ):
            print(printable(message.render(lang)))
    return 0


def _check_output(out: Path, model: str, table: str) -> None:
    outputs.check_not_input(out, model)
    if table != STANDARD_INPUT:
        outputs.check_not_input(out, table)
        outputs.check_outside_input(out, table)
    check_format(out)
    outputs.check_replaceable(out, outputs.is_predict_output)


def _meaning(results: FilePredictions) -> Iterator[Message]:
    figure, positive, threshold = results.figure, results.positive, results.model.threshold
    if figure is None:
        yield Message("predict.only_classes")
    elif positive is None:
        yield Message(f"predict.{figure}.each_class")
    else:
        yield Message(f"predict.{figure}.positive", positive=positive)
        rule = "own_rule" if threshold is None else "threshold"
        yield Message(f"predict.{figure}.{rule}", positive=positive, threshold=threshold)
