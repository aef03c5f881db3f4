"""Free text as the words that each row holds."""

from __future__ import annotations

import numpy as np
import polars as pl

from mlaudit.core.types import Flags

# Chinese has no spaces, so each of its characters is a word.
_WORD = r"\p{Han}|[\w&&\P{Han}]+"
_END_LENGTH = 500
_MOST_WORDS, _FEWEST_ROWS = 600, 5


def word_indicators(cells: pl.Series) -> Flags:
    """A line for each common word or pair of words. Long texts are read at their two ends."""
    text = pl.col("text").fill_null("")
    ends = text.str.head(_END_LENGTH) + " " + text.str.slice(_END_LENGTH).str.tail(_END_LENGTH)
    found = (
        cells.to_frame("text")
        .select(word=ends.str.to_lowercase().str.extract_all(_WORD))
        .with_row_index("row")
        .filter(pl.col("word").list.len() > 0)
        .explode("word")
    )
    row, word = found["row"].to_numpy(), found["word"].hash().to_numpy()
    follows = row[1:] == row[:-1]
    pair = word[:-1][follows] * np.uint64(1_000_003) + word[1:][follows]
    terms = pl.DataFrame({"row": np.r_[row, row[1:][follows]], "term": np.r_[word, pair]})
    common = (
        terms.group_by("term", maintain_order=True)
        .agg(pl.col("row").unique())
        .filter(pl.col("row").list.len() >= _FEWEST_ROWS)
        .sort(pl.col("row").list.len(), descending=True, maintain_order=True)
        .head(_MOST_WORDS)
    )
    holds = np.zeros((len(common), len(cells)), bool)
    for line, rows in zip(holds, common["row"], strict=True):
        line[rows.to_numpy()] = True
    return holds
