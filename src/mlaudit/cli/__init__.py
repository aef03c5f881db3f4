"""The ``mlaudit`` command."""

from __future__ import annotations

import gc
import sys
from collections.abc import Sequence

from mlaudit.cli.parser import language_of, make_parser
from mlaudit.messages import InputError, Message

BAD_INPUT = 2
INTERRUPTED = 130


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status."""
    arguments = list(sys.argv[1:] if argv is None else argv)
    lang = language_of(arguments)
    try:
        options = vars(make_parser(lang).parse_args(arguments or ["--help"]))
    except SystemExit as stop:
        return int(stop.code or 0) if arguments else BAD_INPUT
    # Importing the libraries would set off full collections that find nothing to free.
    gc.set_threshold(*gc.get_threshold()[:2], 100)
    try:
        from mlaudit.cli.commands import run

        return run(options, lang)
    except InputError as error:
        return _report_error(error.message, lang, BAD_INPUT)
    except MemoryError:
        return _report_error(Message("cli.out_of_memory"), lang, BAD_INPUT)
    except KeyboardInterrupt:
        return _report_error(Message("cli.interrupted"), lang, INTERRUPTED)
    except OSError as error:
        return _report_error(Message("cli.system_error", cause=str(error)), lang, BAD_INPUT)
    except Exception as error:  # Python would exit with 1, which means that a gate was not passed.
        if sys.flags.dev_mode:
            sys.excepthook(type(error), error, error.__traceback__)
        return _report_error(Message("cli.unexpected", cause=repr(error)), lang, BAD_INPUT)


def _report_error(message: Message, lang: str, status: int) -> int:
    from mlaudit.report.text import printable

    try:
        print(f"mlaudit: {printable(message.render(lang))}", file=sys.stderr, flush=True)
    except OSError:
        sys.stderr = None  # or Python would flush it again at exit, and change the status
    return status
