"""What each command does. Flags reach the library as keywords of the same name."""

from __future__ import annotations

import json
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import mlaudit
from mlaudit.api.files import REPORT_FILES, as_utf8, check_writable, replace_files
from mlaudit.api.result import Audit
from mlaudit.audit.storage import to_plain
from mlaudit.messages import InputError

Options = dict[str, Any]
NOT_PASSED = 1


def run(options: Options, lang: str) -> int:
    command, as_json = options.pop("command"), options.pop("json", False)
    options.pop("lang", None)
    if command == "gate":
        return _gate(options, lang, as_json)
    out = options.pop("out", Path("mlaudit-report"))
    extras = {name: options.pop(name) for name in _EXTRAS if name in options}
    outputs = [*extras.values(), *([] if as_json else [out / name for name in REPORT_FILES])]
    _check_outputs(outputs, [Path(options[key]) for key in ("table", "test") if key in options])
    # The demo's table stays beside its report, where the report's own command can be tried on it.
    audit = (
        _demo(None if as_json else out, lang)
        if command == "demo"
        else _AUDITS[command](options, lang)
    )
    with _printing():
        if as_json:
            _print_json(audit.to_dict())
        else:
            from mlaudit.report.terminal import print_summary

            print_summary(audit.record, lang, written=audit.save(out, lang))
    replace_files({path: _EXTRAS[name](audit) for name, path in extras.items()})
    return 0


def _check_outputs(outputs: list[Path], inputs: list[Path]) -> None:
    taken = {path.resolve() for path in inputs}
    for path in outputs:
        check_writable(path)
        if path.resolve() in taken:
            raise InputError("files.would_overwrite", path=str(path))
        taken.add(path.resolve())


@contextmanager
def _printing() -> Iterator[None]:
    """A reader that has had enough, such as ``head``, changes neither the files nor the status."""
    try:
        yield
        print(end="", flush=True)
    except (BrokenPipeError, SystemExit):  # rich turns the first into the second
        sys.stdout = None


def _print_json(plain: Any) -> None:
    """Where the console is not UTF-8, escapes keep the JSON the same."""
    text = as_utf8(json.dumps(plain, ensure_ascii=False, allow_nan=False)).decode()
    is_utf8 = (sys.stdout.encoding or "").lower() == "utf-8"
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
        table = Path(keep_in or folder, "breast_cancer.csv")
        replace_files({table: write_demo_table})
        return _models({"table": table, "target": "diagnosis", "positive": "malignant"}, lang)


def _scores(options: Options, _: str) -> Audit:
    return mlaudit.audit_scores(options.pop("table"), **options)


def _report(options: Options, _: str) -> Audit:
    return mlaudit.load(options["audit"])


def _gate(options: Options, lang: str, as_json: bool) -> int:
    from mlaudit.report.terminal import printable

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

    return lambda path: path.write_bytes(cloudpickle.dumps(audit.best_model()))


_AUDITS = {"models": _models, "scores": _scores, "report": _report}
_EXTRAS = {"save_predictions": _predictions_writer, "save_model": _model_writer}
