"""A finished audit, as users hold it."""

from mlaudit.result.audit import Audit, gate, load

__all__ = ["Audit", "gate", "load"]
