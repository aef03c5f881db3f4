"""Runs the code in the docs. ``make docs`` rewrites what the pages show of its output.

A page's ``python`` and ``sh`` blocks run in order, in an empty folder. Blocks in any other
language, such as ``console`` and ``py``, are only shown. These marks do the rest:

- A ``text output`` block shows what the block above it prints, and ``text output start`` shows
  only the first paragraph of that.
- An image right under a block is the file of that name which the block saves.
- A command that should not succeed ends in a comment such as ``# exits with 1``.
- A link to ``PAGE#the-file`` first runs the block under that heading, which makes the table.
"""

import contextlib
import io
import json
import os
import re
import shlex
import shutil
import sys
import tempfile
from pathlib import Path

from rich.console import Console

from mlaudit.cli import main

DOCS = Path(__file__).resolve().parent
PAGES = [*sorted(DOCS.parent.glob("README*.md")), *sorted(DOCS.glob("*.md"))]
TUTORIALS = sorted(DOCS.glob("tutorial*.md"))
WIDTH = 100

_BLOCK = re.compile(
    r"^(?P<source>```(?P<language>python|sh)\n(?P<code>.*?)^```\n)"
    r"(?:\n```text (?P<mark>output|output start)\n.*?^```\n)?"
    r"(?P<picture>\n!\[[^\]]*\]\((?P<image>[\w.-]+)\)\n)?",
    re.MULTILINE | re.DOTALL,
)


def blocks(page):
    return list(_BLOCK.finditer(page.read_text(encoding="utf-8")))


def run_examples(page):
    """Run a page's code in the current folder, and return the page with fresh output."""
    text, names = page.read_text(encoding="utf-8"), {"__name__": "example"}
    for other in dict.fromkeys(re.findall(r"\]\(([\w./-]+)#the-file\)", text)):
        section = (page.parent / other).read_text(encoding="utf-8").split("## The file\n")[1]
        _run(_BLOCK.search(section), {})
    text = _BLOCK.sub(lambda block: _shown(block, _run(block, names)), text)
    for name, function in names.items():
        if name.startswith("test_"):
            function()
    return text


def notebook(page):
    """A page as a Jupyter notebook that has not been run."""
    text, cells, end = page.read_text(encoding="utf-8"), [], 0
    for block in blocks(page):
        cells += [("markdown", text[end : block.start()]), ("code", block["code"])]
        end = block.end()
    cells.append(("markdown", text[end:]))
    content = {
        "cells": [
            {"cell_type": kind, "metadata": {}, "source": source.strip().splitlines(keepends=True)}
            | ({"execution_count": None, "outputs": []} if kind == "code" else {})
            for kind, source in cells
            if source.strip()
        ],
        "metadata": {
            "kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"}
        },
        "nbformat": 4,
        "nbformat_minor": 4,
    }
    return json.dumps(content, ensure_ascii=False, indent=1) + "\n"


def _run(block, names):
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        if block["language"] == "python":
            exec(block["code"], names)
        else:
            for line in block["code"].splitlines():
                _run_command(line)
    return printed.getvalue()


def _run_command(line):
    """Run in this process, which spares each command the libraries' imports."""
    if not (words := shlex.split(line, comments=True)):
        return
    unquoted = re.sub(r"""'[^']*'|"[^"$`]*"|#.*""", "", line)
    assert not re.search(r"[<>|&;()*$`]", unquoted), f"a shell would read this otherwise: {line}"
    status = re.search(r"# exits with (\d)", line)
    assert (words[0], main(words[1:])) == ("mlaudit", int(status[1]) if status else 0), line


def _shown(block, printed):
    output = ""
    if block["mark"]:
        if block["mark"] == "output start":
            printed = printed.split("\n\n")[0] + "\n..."
        wrapped = Console(file=io.StringIO(), width=WIDTH, markup=False, emoji=False)
        wrapped.print(printed.strip("\n"))
        lines = [line.rstrip() for line in wrapped.file.getvalue().splitlines()]
        output = "\n".join(["", f"```text {block['mark']}", *lines, "```", ""])
    return block["source"] + output + (block["picture"] or "")


def refresh(page):
    shown = [block for block in blocks(page) if block["mark"] or block["image"]]
    if not shown:
        return
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        os.environ["MLAUDIT_CACHE_DIR"] = str(Path(folder, "cache"))
        page.write_text(run_examples(page), encoding="utf-8")
        for image in filter(None, (block["image"] for block in shown)):
            shutil.copyfile(image, page.parent / image)
    if page in TUTORIALS:
        page.with_suffix(".ipynb").write_text(notebook(page), encoding="utf-8")
    print(page.name)


if __name__ == "__main__":
    os.environ.update(COLUMNS=str(WIDTH), LC_ALL="C.UTF-8")
    for page in [Path(name).resolve() for name in sys.argv[1:]] or PAGES:
        refresh(page)
