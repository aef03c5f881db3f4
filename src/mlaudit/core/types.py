"""Names for the arrays and values that every layer passes around."""

from __future__ import annotations

from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

Label: TypeAlias = bool | int | float | str
Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.integer[Any]]
Flags: TypeAlias = NDArray[np.bool_]
# An array or a NumPy scalar: integers where rows are counted, floats where weights are summed.
Values: TypeAlias = Any


class Labels(NamedTuple):
    """A column of classes: row ``i`` holds ``classes[codes[i]]``.

    The codes may be as narrow as uint8, so widen them before doing arithmetic.
    """

    classes: tuple[Label, ...]
    codes: Ints
