"""What each command does. Flags reach the library as keywords of the same name."""

from __future__ import annotations

import json
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import mlaudit
from mlaudit.audit.storage import to_plain
from mlaudit.core.files import as_utf8, replace_files
from mlaudit.messages import InputError
from mlaudit.report import outputs
from mlaudit.result import Audit

Options = dict[str, Any]
NOT_PASSED = 1
_DEFAULT_OUT = Path("mlaudit-report")


def run(options: Options, lang: str) -> int:
    command, as_json = options.pop("command"), options.pop("json", False)
    options.pop("lang", None)
    if command == "gate":
        return _gate(options, lang, as_json)
    out = options.pop("out", _DEFAULT_OUT)
    extras = {name: options.pop(name) for name in _EXTRAS if name in options}
    if command != "report":  # which fits nothing, and is checked as it saves
        tables = [options[key] for key in ("table", "test") if options.get(key, "-") != "-"]
        _check_outputs(None if as_json else out, extras, tables)
    # The demo's table stays beside its report, where the report's own command can be tried on it.
    audit = (
        _demo(None if as_json else out, lang)
        if command == "demo"
        else _AUDITS[command](options, lang)
    )
    written = None if as_json else audit.save(out, lang)
    # Before printing, so that a console which fails costs no file.
    replace_files({path: _EXTRAS[name].writer(audit) for name, path in extras.items()})
    with _printing():
        if as_json:
            _print_json(audit.to_dict())
        else:
            from mlaudit.report.terminal import print_summary

            print_summary(audit.record, lang, written=written)
    return 0


def _check_outputs(out: Path | None, extras: dict[str, Path], tables: list[str]) -> None:
    """Refuse now whatever would be refused after the work."""
    reports = {out / name: ours for name, ours in outputs.REPORT_FILES.items()} if out else {}
    outputs.check_distinct([*reports, *extras.values()])
    files = reports | {path: _EXTRAS[name].is_ours for name, path in extras.items()}
    for path, is_ours in files.items():
        for table in tables:
            outputs.check_not_input(path, table)
            # Our own reader passes over reports, and "." may well be the table.
            if path.parent != _DEFAULT_OUT or path not in reports:
                outputs.check_outside_input(path, table)
        outputs.check_replaceable(path, is_ours)
    if "save_predictions" in extras:
        from mlaudit.tables.write import check_format

        check_format(extras["save_predictions"])


@contextmanager
def _printing() -> Iterator[None]:
    """A reader that has had enough, such as ``head``, changes neither the files nor the status."""
    try:
        yield
        print(end="", flush=True)
    except (BrokenPipeError, SystemExit):  # rich turns the first into the second
        sys.stdout = None
    except OSError as error:
        sys.stdout = None  # or Python would flush it again at exit, and change the status
        raise InputError("cli.cannot_print", cause=error.strerror or str(error)) from None


def _print_json(plain: Any) -> None:
    """Where the console is not UTF-8, escapes keep the JSON the same."""
    text = as_utf8(json.dumps(plain, ensure_ascii=False, allow_nan=False)).decode()
    is_utf8 = (getattr(sys.stdout, "encoding", None) or "").lower() == "utf-8"
    print(text if is_utf8 else json.dumps(json.loads(text)))


def _models(options: Options, lang: str) -> Audit:
    from mlaudit.report.progress import progress_bar

    if "test" in options and "test_size" in options:
        raise InputError("cli.two_holdouts")
    table, target, models = options.pop("table"), options.pop("target"), options.pop("model", None)
    cache = not options.pop("no_cache", False)
    with progress_bar(lang) as progress:
        return mlaudit.audit_models(
            table, target, models=models, cache=cache, progress=progress, **options
        )


def _demo(keep_in: Path | None, lang: str) -> Audit:
    from mlaudit.fitting.demo import write_demo_table

    with tempfile.TemporaryDirectory() as folder:
        table = Path(folder, "breast_cancer.csv")
        replace_files({table: write_demo_table})
        if keep_in is not None:
            content, kept = table.read_bytes(), keep_in / table.name
            outputs.check_replaceable(kept, lambda path: path.read_bytes() == content)
            replace_files({kept: lambda path: path.write_bytes(content)})
        return _models({"table": table, "target": "diagnosis", "positive": "malignant"}, lang)


def _scores(options: Options, _: str) -> Audit:
    return mlaudit.audit_scores(options.pop("table"), **options)


def _report(options: Options, _: str) -> Audit:
    return mlaudit.load(options["audit"])


def _gate(options: Options, lang: str, as_json: bool) -> int:
    from mlaudit.report.text import printable

    result = mlaudit.gate(**options)
    with _printing():
        if as_json:
            _print_json(to_plain(result))
        else:
            print("\n".join(printable(message.render(lang)) for message in result.words()))
    return 0 if result.passed else NOT_PASSED


def _predictions_writer(audit: Audit) -> Callable[[Path], object]:
    from mlaudit.tables import write_table

    return lambda path: write_table(audit.predictions, path)


def _model_writer(audit: Audit) -> Callable[[Path], object]:
    import cloudpickle

    model = audit.best_model()
    try:
        content = cloudpickle.dumps(model)
    except Exception as error:  # The user's estimator may hold anything.
        raise InputError(
            "cli.cannot_pickle", model=audit.verdict.best, cause=repr(error)
        ) from error
    return lambda path: path.write_bytes(content)


class _Extra(NamedTuple):
    writer: Callable[[Audit], Callable[[Path], object]]
    is_ours: Callable[[Path], bool]


_AUDITS = {"models": _models, "scores": _scores, "report": _report}
_EXTRAS = {
    "save_predictions": _Extra(_predictions_writer, outputs.is_saved_predictions),
    "save_model": _Extra(_model_writer, outputs.is_saved_model),
}
