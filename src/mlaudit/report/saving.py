"""Writing a run's files: the reports, the exports that flags ask for, and the demo's table."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from mlaudit.audit import storage
from mlaudit.core.files import Writer, as_utf8, bytes_writer, replace_files
from mlaudit.messages import InputError, Message
from mlaudit.report import outputs
from mlaudit.report.outputs import AUDIT_FILE, DEFAULT_FOLDER, REPORT_FILES

if TYPE_CHECKING:
    from mlaudit.audit.record import Record
    from mlaudit.result import Audit


def save_report(record: Record, folder: Path, lang: str, loaded_from: Path | None) -> Path:
    """Write the three files, all or none, and return the page's path."""
    from mlaudit.report.html import render_html
    from mlaudit.report.markdown import render_markdown

    with storage.errors_as_bad_input(loaded_from):
        contents = {
            "report.html": as_utf8(render_html(record, lang)),
            "report.md": as_utf8(render_markdown(record, lang)),
        }
        # A loaded audit's file stays as it is: it may hold fields that this release does not know.
        if not (loaded_from and os.path.isfile(saved := folder / AUDIT_FILE)):  # noqa: PTH113
            contents[AUDIT_FILE] = as_utf8(storage.to_json(record))
        elif not storage.holds(saved, record):
            raise InputError("files.other_audit", path=str(saved))
    for name in contents:
        outputs.check_replaceable(folder / name, REPORT_FILES[name])
        if loaded_from and outputs.same_file(folder / name, loaded_from):
            raise InputError("files.would_overwrite", path=str(folder / name))
    replace_files({folder / name: bytes_writer(data) for name, data in contents.items()})
    return folder / "report.html"


def _predictions_writer(audit: Audit, refit: bool) -> Writer:
    from mlaudit.tables import write_table

    return lambda path: write_table(audit.predictions, path)


def _model_writer(audit: Audit, refit: bool) -> Writer:
    import cloudpickle

    model, name = audit.best_model(refit=refit), audit.verdict.best
    try:
        return bytes_writer(cloudpickle.dumps(model))
    except Exception as error:  # The user's estimator may hold anything.
        raise InputError("cli.cannot_pickle", model=name, cause=repr(error)) from error


def about_saved_model(record: Record, path: Path, refit: bool) -> Message:
    best, holdout = record.verdict.best, record.design.holdout
    if holdout and not refit:
        return Message("report.saved_model_as_judged", path=str(path), model=best)
    rows = record.task.rows - (record.models[best].parts["test"].rows if holdout == "table" else 0)
    return Message("report.saved_model", path=str(path), model=best, rows=rows)


class Export(NamedTuple):
    """A file that a flag asks for, apart from the reports."""

    writer: Callable[[Audit, bool], Writer]
    is_ours: Callable[[Path], bool]


EXPORTS = {
    "save_predictions": Export(_predictions_writer, outputs.is_saved_predictions),
    "save_model": Export(_model_writer, outputs.is_saved_model),
}


def save_exports(audit: Audit, exports: Mapping[str, Path], refit: bool) -> None:
    replace_files({path: EXPORTS[name].writer(audit, refit) for name, path in exports.items()})


def check_outputs(folder: Path | None, exports: Mapping[str, Path], tables: list[str]) -> None:
    """Refuse now whatever would be refused after the work."""
    reports = {folder / name: is_ours for name, is_ours in REPORT_FILES.items()} if folder else {}
    outputs.check_distinct([*reports, *exports.values()])
    files = reports | {path: EXPORTS[name].is_ours for name, path in exports.items()}
    for path, is_ours in files.items():
        for table in tables:
            outputs.check_not_input(path, table)
            # Our own reader passes over reports, and "." may well be the table.
            if path.parent != Path(DEFAULT_FOLDER) or path not in reports:
                outputs.check_outside_input(path, table)
        outputs.check_replaceable(path, is_ours)
    if "save_predictions" in exports:
        from mlaudit.tables.write import check_format

        check_format(exports["save_predictions"])


@contextmanager
def demo_table(folder: Path | None) -> Iterator[Path]:
    """A copy stays in ``folder``, so that the report's own command can be tried there."""
    from mlaudit.fitting.demo import write_demo_table

    with tempfile.TemporaryDirectory() as temporary:
        table = Path(temporary, "breast_cancer.csv")
        replace_files({table: write_demo_table})
        if folder is not None:
            content, copy = table.read_bytes(), folder / table.name
            outputs.check_replaceable(copy, lambda path: path.read_bytes() == content)
            replace_files({copy: bytes_writer(content)})
        yield table
