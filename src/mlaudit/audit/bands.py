"""Score bands: the outcomes in each tenth of the reference's scores."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

import numpy as np

from mlaudit.audit.record import Bands, Record
from mlaudit.core.predictions import Predictions
from mlaudit.core.shards import Shards
from mlaudit.core.study import Study
from mlaudit.core.types import Floats
from mlaudit.stats.bins import Bins, model_column
from mlaudit.stats.folds import first_repeat
from mlaudit.stats.measure import output_kinds


def with_bands(record: Record, study: Study) -> Record:
    """For an audit without samples: the bands of the rows that it quotes."""
    quoted = study.sets[-1]
    rows = first_repeat(quoted, len(study.task.classes)).rows
    scored = [name for name, has in output_kinds(rows).items() if has.scores]
    bins = {name: Bins.of(rows, partial(model_column, name)) for name in scored}
    return replace(record, bands=score_bands({quoted.name: rows}, bins))


def score_bands(samples: dict[str, Shards[Predictions]], bins: dict[str, Bins]) -> list[Bands]:
    """A band has the same number in every sample, and one without rows there is left out."""
    found = []
    for model, own in bins.items() if samples else ():
        low = output_kinds(next(iter(samples.values())))[model].low
        tables = {name: _table(rows, own)[:, :: 1 if low else -1] for name, rows in samples.items()}
        numbers = np.any([table[2] > 0 for table in tables.values()], axis=0).cumsum()
        for name, table in tables.items():
            filled = table[2] > 0
            found.append(Bands(model, name, numbers[filled].tolist(), *table[:, filled].tolist()))
    return found


def _table(rows: Shards[Predictions], bins: Bins) -> Floats:
    """Each bin's lowest and highest score, its rows and its positives."""
    parts = np.array(rows.collect(_tally, bins))
    return np.vstack([parts[:, 0].min(axis=0), parts[:, 1].max(axis=0), parts[:, 2:].sum(axis=0)])


def _tally(rows: Predictions, bins: Bins) -> Floats:
    codes, scores = bins.assign(rows).astype(np.intp), bins.column(rows)
    lowest, highest = np.full(len(bins), np.inf), np.full(len(bins), -np.inf)
    np.minimum.at(lowest, codes, scores)
    np.maximum.at(highest, codes, scores)
    masses = np.bincount(2 * codes + rows.truth, rows.weight, 2 * len(bins)).reshape(-1, 2)
    return np.array([lowest, highest, masses.sum(axis=1), masses[:, 1]])
