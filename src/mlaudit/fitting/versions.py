"""The versions of everything that a fit runs on."""

from __future__ import annotations

import hashlib
import platform
import sys
from functools import cache
from importlib import import_module
from pathlib import Path


@cache
def environment(libraries: tuple[str, ...]) -> str:
    """Includes this package's source, which changes between releases of a working copy."""
    source = hashlib.sha256()
    for file in sorted(Path(__file__).parent.glob("*.py")):
        source.update(file.read_bytes())
    versions = {name: import_module(name).__version__ for name in libraries}
    return repr((sys.version, platform.machine(), versions, source.hexdigest()))
