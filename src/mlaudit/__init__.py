"""Audit classifiers: how good, how sure, which one, and any reason to doubt it.

Names load on first use, so that ``import mlaudit`` costs nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mlaudit import metrics, stats
    from mlaudit.api import audit_models, audit_scores
    from mlaudit.fitting.loading import load_model
    from mlaudit.messages import InputError, MlauditWarning
    from mlaudit.result import Audit, gate, load

__version__ = "0.2.0"
__all__ = [
    "Audit",
    "InputError",
    "MlauditWarning",
    "audit_models",
    "audit_scores",
    "gate",
    "load",
    "load_model",
    "metrics",
    "stats",
]

_MODULES = {
    "Audit": "result",
    "InputError": "messages",
    "MlauditWarning": "messages",
    "audit_models": "api",
    "audit_scores": "api",
    "gate": "result",
    "load": "result",
    "load_model": "fitting.loading",
}


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return getattr(import_module(f"mlaudit.{_MODULES[name]}"), name)
    if name in __all__:
        return import_module(f"mlaudit.{name}")
    raise AttributeError(f"module 'mlaudit' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
