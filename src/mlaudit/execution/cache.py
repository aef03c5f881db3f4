"""Finished fits on disk, as arrays, so that a run resumes where another stopped.

The cache is only ever a shortcut: whatever goes wrong with it, the fit is simply done again.
"""

from __future__ import annotations

import io
import json
import os
import uuid
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from mlaudit.core.predictions import Output
from mlaudit.execution.queue import Task
from mlaudit.fitting.fold import Fit
from mlaudit.fitting.inspection import FitDetails
from mlaudit.fitting.reproducibility import environment

MOST_BYTES = 1 << 30
# Counting every file as at least this large also bounds their number.
_LEAST_FILE_BYTES = 1 << 16
_FIELDS = ("predicted", "scores", "probabilities")


class Cache:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._unchecked_bytes = 0

    @classmethod
    def open(cls) -> Cache | None:
        """None when there is no folder that we can keep to ourselves."""
        from platformdirs import user_cache_path

        folder = Path(os.environ.get("MLAUDIT_CACHE_DIR") or user_cache_path("mlaudit")) / "folds"
        try:
            folder.parent.mkdir(0o700, parents=True, exist_ok=True)
            folder.mkdir(0o700, exist_ok=True)
            folder.chmod(0o700)
        except OSError:
            return None
        return cls(folder)

    def get(self, task: Task) -> Fit | None:
        if (key := task.model.cache_key(task.split)) is None:
            return None
        path = self._folder / f"{key}.npz"
        try:
            # The archive's checksums catch damage, which surfaces as any of many exceptions.
            with path.open("rb") as file, np.load(file, allow_pickle=False) as stored:
                arrays = dict(stored)
            if arrays.pop("contents").tolist() != [key, *arrays]:
                return None
            path.touch()
        except Exception:
            return None
        test, train_sample = (
            Output(**{name: arrays.get(f"{part}.{name}") for name in _FIELDS}, low=False)
            for part in ("test", "train_sample")
        )
        on_train = None if train_sample.predicted is None else train_sample
        details = FitDetails(**json.loads(arrays["details"].item()))
        return Fit(test, on_train, arrays["warnings"].tolist(), str(arrays["environment"]), details)

    def put(self, task: Task, fit: Fit) -> None:
        key = task.model.cache_key(task.split)
        # A cluster may run other versions than those in the key.
        if key is None or fit.environment != environment(task.model.setup.libraries):
            return
        arrays: dict[str, Any] = {
            f"{part}.{name}": values
            for part in ("test", "train_sample")
            for name in _FIELDS
            if (values := getattr(getattr(fit, part), name, None)) is not None
        }
        arrays |= {"warnings": np.array(fit.warnings, dtype=str), "environment": fit.environment}
        arrays["details"] = json.dumps(vars(fit.details)).encode()
        # In memory first: an archive that meets a full disk prints a traceback later on.
        content = io.BytesIO()
        np.savez(content, contents=[key, *arrays], **arrays)
        # Not through tempfile, which on Windows retries an unwritable folder for hours.
        draft = self._folder / f"{uuid.uuid4().hex}.npz"
        with suppress(OSError):
            try:
                draft.touch(0o600)
                written = draft.write_bytes(content.getbuffer())
                self._unchecked_bytes += max(written, _LEAST_FILE_BYTES)
                draft.replace(self._folder / f"{key}.npz")
            finally:
                draft.unlink(missing_ok=True)
        if self._unchecked_bytes > MOST_BYTES // 8:
            self.prune()

    def prune(self) -> None:
        """Once something was added, remove the entries used longest ago until the rest fit."""
        if not self._unchecked_bytes:
            return
        self._unchecked_bytes = 0
        entries = []
        for path in self._folder.glob("*.npz"):
            with suppress(OSError):  # Another run may be pruning too.
                status = path.stat()
                entries.append((status.st_mtime_ns, max(status.st_size, _LEAST_FILE_BYTES), path))
        total = 0
        for _, size, path in sorted(entries, reverse=True):
            total += size
            if total > MOST_BYTES:
                with suppress(OSError):
                    path.unlink()
