"""A progress bar for the fits, on standard error."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from mlaudit.messages import say


@contextmanager
def progress_bar(lang: str) -> Iterator[Callable[[int, int], None]]:
    """Yield ``update(done, total)``. Nothing is drawn unless standard error is a terminal."""
    if sys.stderr is None or not sys.stderr.isatty():
        yield lambda done, total: None
        return

    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn

    # Standard output may be carrying the audit's JSON, so it must not be drawn through the bar.
    with Progress(
        "{task.description}",
        BarColumn(),
        MofNCompleteColumn(),
        TimeElapsedColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    ) as bar:
        task = bar.add_task(say("report.fitting", lang), visible=False)
        yield lambda done, total: bar.update(task, completed=done, total=total, visible=True)
