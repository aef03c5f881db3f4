"""What each command does. Flags reach the library as keywords, so none needs a line here."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

import mlaudit
from mlaudit.audit.storage import to_plain
from mlaudit.cli.printing import print_json, printing
from mlaudit.inputs.joins import joined_tables
from mlaudit.messages import InputError, Message
from mlaudit.report import saving
from mlaudit.report.outputs import DEFAULT_FOLDER
from mlaudit.report.text import printable
from mlaudit.result import Audit

Options = dict[str, Any]
NOT_PASSED = 1


def run(options: Options, lang: str) -> int:
    command, as_json = options.pop("command"), options.pop("json", False)
    options.pop("lang", None)
    if command == "gate":
        return _gate(options, lang, as_json)
    if command == "predict":
        # Boosting's threads meet after each tree of each block. If they spin while they wait, a
        # busy machine takes twice as long. OpenMP reads this once, as scikit-learn is imported.
        os.environ.setdefault("OMP_WAIT_POLICY", "passive")
        from mlaudit.cli.predict import predict

        return predict(lang=lang, **options)
    out = options.pop("out", Path(DEFAULT_FOLDER))
    folder = None if as_json else out
    exports = {name: options.pop(name) for name in saving.EXPORTS if name in options}
    refit = options.pop("refit", True)
    if command == "report":  # which fits nothing, and is checked as it saves
        audit = mlaudit.load(options["audit"])
    else:
        tables = [options[key] for key in ("table", "test") if options.get(key, "-") != "-"]
        tables += joined_tables(options.get("join")).values()
        saving.check_outputs(folder, exports, tables)
        audit = _audit(command, options, folder, lang)
    # Before printing, so that a console which fails costs no file.
    written = audit.save(folder, lang) if folder else None
    saving.save_exports(audit, exports, refit)
    with printing():
        if as_json:
            print_json(audit.to_dict())
        else:
            from mlaudit.report.terminal import print_summary

            files = [Message("report.written", path=str(written))]
            if "save_model" in exports:
                files.append(saving.about_saved_model(audit.record, exports["save_model"], refit))
            print_summary(audit.record, lang, files=files)
    return 0


def _audit(command: str, options: Options, folder: Path | None, lang: str) -> Audit:
    if command == "scores":
        labels = options.get("label", [])
        for label in labels:
            if labels.count(label) > 1:
                raise InputError("cli.label_twice", column=label)
        return mlaudit.audit_scores(options.pop("table"), **options)

    from mlaudit.report.progress import progress_bar

    if "test" in options and "test_size" in options:
        raise InputError("cli.two_holdouts")
    options = {"cache": True} | options  # off in Python, where an audit should write nothing
    with progress_bar(lang) as progress:
        if command == "models":
            return mlaudit.audit_models(options.pop("table"), progress=progress, **options)
        with saving.demo_table(folder) as table:
            return mlaudit.audit_models(
                table, "diagnosis", positive="malignant", progress=progress, **options
            )


def _gate(options: Options, lang: str, as_json: bool) -> int:
    result = mlaudit.gate(**options)
    with printing():
        if as_json:
            print_json(to_plain(result))
        else:
            print("\n".join(printable(message.render(lang)) for message in result.words()))
    return 0 if result.passed else NOT_PASSED
