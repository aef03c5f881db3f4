"""A user's text as one argument of a command, so that pasting it runs nothing."""

from __future__ import annotations

import re
import shlex
import sys

_BARE = re.compile(r"[\w./-][\w./:=+-]*")
# What sh or PowerShell acts on between double quotes, bash's history, and cmd.exe's %NAME%.
_LIVE_IN_DOUBLE_QUOTES = re.compile(r'[$`"“”„!]|\\\\|\\$|%.*%')
# PowerShell ends a single-quoted string at any of these.
_CURLY_QUOTES = re.compile("[‘’‚‛]")


def quote(text: str) -> str:
    """In double quotes where sh, cmd.exe and PowerShell all read them alike, or else for bash."""
    visible = all(character.isprintable() or character in "\xa0\u3000" for character in text)
    if visible and not _LIVE_IN_DOUBLE_QUOTES.search(text):
        return f'"{text}"'
    # cmd.exe knows no single quotes, and would act on an & between them.
    if visible and sys.platform != "win32" and not _CURLY_QUOTES.search(text):
        return f"'{text}'" if "'" not in text else shlex.quote(text)
    return "$'" + re.sub(r"[^\w .-]", _as_bytes, text) + "'"


def quote_if_needed(text: str) -> str:
    return text if _BARE.fullmatch(text) else quote(text)


def _as_bytes(found: re.Match[str]) -> str:
    return "".join(f"\\x{byte:02x}" for byte in found[0].encode(errors="surrogatepass"))
