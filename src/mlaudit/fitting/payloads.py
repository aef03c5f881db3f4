"""Objects as bytes: to send them to workers, to key the cache, and to see whose code they hold."""

from __future__ import annotations

import hashlib
import io
import sys
import types
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cloudpickle

# Modules that only hold other objects together.
_CONTAINER_MODULES = frozenset(
    {"builtins", "collections", "copyreg", "functools", "operator", "_operator", "numpy", "scipy"}
)
_CYTHON_FUNCTIONS = ("cython_function_or_method", "fused_cython_function")
_DIGEST_ROWS = 100_000


@dataclass(frozen=True)
class Payload:
    digest: str
    content: bytes
    code: frozenset[str]
    """Every class and function inside, as ``module:name``."""

    @property
    def modules(self) -> set[str]:
        return {name.partition(":")[0] for name in self.code}

    @property
    def libraries(self) -> set[str]:
        """Code sent by value shows up here as cloudpickle, whatever module it claims."""
        return {name.partition(".")[0] for name in self.modules} - _CONTAINER_MODULES


class _RecordingPickler(cloudpickle.Pickler):  # type: ignore[misc]
    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.code: set[str] = set()

    def reducer_override(self, obj: Any) -> Any:
        named = isinstance(obj, type | types.FunctionType | types.BuiltinFunctionType)
        code = obj if named or type(obj).__name__ in _CYTHON_FUNCTIONS else type(obj)
        self.code.add(f"{code.__module__ or 'builtins'}:{code.__qualname__}")
        return super().reducer_override(obj)


def pack(value: Any) -> Payload | None:
    """None when the value cannot be pickled.

    The user's own modules travel by value where they can, since a worker may be unable to import
    them, or may find the file edited since it was loaded here.
    """
    payload = _pickle(value)
    if payload is None:
        return None
    loaded = {name: sys.modules.get(name) for name in payload.modules}
    registered = cloudpickle.list_registry_pickle_by_value()
    own = [module for name, module in loaded.items() if is_own(module) and name not in registered]
    if not own:
        return payload
    for module in own:
        cloudpickle.register_pickle_by_value(module)
    try:
        return _pickle(value) or payload
    finally:
        for module in own:
            cloudpickle.unregister_pickle_by_value(module)


def digest_of(*values: Any) -> str:
    """A hash of arrays, frames and plain values."""
    polars = sys.modules.get("polars")
    digest = hashlib.sha256()
    for value in values:
        if polars and isinstance(value, polars.DataFrame) and _is_flat(value):
            # Its pickle varies with how the frame lies in memory; its text does not.
            digest.update(repr((value.shape, value.schema)).encode())
            for rows in value.iter_slices(_DIGEST_ROWS):
                digest.update(rows.write_csv(quote_style="non_numeric").encode())
        else:
            digest.update(cloudpickle.dumps(value))
    return digest.hexdigest()


def _is_flat(frame: Any) -> bool:
    import polars as pl

    plain = (pl.String, pl.Boolean, pl.Date, pl.Datetime, pl.Null, pl.Categorical)
    return all(dtype.is_numeric() or dtype in plain for dtype in frame.dtypes)


def _pickle(value: Any) -> Payload | None:
    file = io.BytesIO()
    pickler = _RecordingPickler(file)
    try:
        pickler.dump(value)
    except Exception:  # An object's own __reduce__ may raise anything.
        return None
    content = file.getvalue()
    return Payload(hashlib.sha256(content).hexdigest(), content, frozenset(pickler.code))


def is_own(module: types.ModuleType | None) -> bool:
    file = Path(getattr(module, "__file__", None) or "")
    if module is None or file.suffix != ".py":
        return False
    installed = not {"site-packages", "dist-packages"}.isdisjoint(file.parts)
    package = module.__name__.partition(".")[0]
    return not (installed or package in {"mlaudit", "sklearn", *sys.stdlib_module_names})
