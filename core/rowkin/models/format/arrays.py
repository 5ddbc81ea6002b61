"""A model file's named arrays. Kernels do not check bounds, so every array is checked as it is read."""

from typing import Annotated, Any

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from rowkin.errors import InvalidInput
from rowkin.kernels.arrays import LABEL, Floats, Ints
from rowkin.results import OUTLIER

ArrayName = str
Positive = Annotated[float, Field(gt=0)]
NotNegative = Annotated[float, Field(ge=0)]
Shape = tuple[int | None, ...]
"""None stands for any length."""

LEAST_POSITIVE = float(np.finfo(float).smallest_subnormal)
LARGEST_FINITE = float(np.finfo(float).max)
MOST_CLUSTERS = int(np.iinfo(LABEL).max)
MOST_ROWS = 2**62


class FormatRecord(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class DamagedModel(InvalidInput):
    def __init__(self, fault: str) -> None:
        super().__init__(f"The model file is damaged: {fault}. Restore it from a backup, or cluster again.")


def require(holds: Any, fault: str) -> None:
    if not holds:
        raise DamagedModel(fault)


class ArrayWriter:
    """Names each array. One that several records share is stored once."""

    def __init__(self) -> None:
        self.arrays: dict[ArrayName, np.ndarray] = {}
        self._names: dict[int, ArrayName] = {}

    def array(self, array: np.ndarray) -> ArrayName:
        if id(array) not in self._names:
            name = f"a{len(self.arrays)}"
            self._names[id(array)] = name
            self.arrays[name] = array
        return self._names[id(array)]


class ArrayReader:
    """Gives each array in the one type and memory layout that kernels are compiled for."""

    def __init__(self, arrays: dict[ArrayName, np.ndarray]) -> None:
        self._arrays = arrays

    def floats(
        self,
        name: ArrayName,
        shape: Shape,
        least: float = -LARGEST_FINITE,
        most: float | Floats = LARGEST_FINITE,
        gaps: bool = False,
    ) -> Floats:
        """Finite unless the bounds say otherwise, with NaN only if `gaps` is set. `most` may go by column."""
        array = self._shaped(name, "f", shape)
        is_allowed = (array >= least) & (array <= most)
        if gaps:
            is_allowed |= np.isnan(array)
        require(is_allowed.all(), f"the array {name} has a value that is out of range")
        return np.ascontiguousarray(array, np.float64)

    def integers(self, name: ArrayName, shape: Shape, below: int | Ints, least: int = 0, dtype: Any = np.int64) -> Ints:
        """From `least` up to, but not including, `below`, which may go by column."""
        array = self._shaped(name, "i", shape)
        is_allowed = (array >= least) & (array < below)
        require(is_allowed.all(), f"the array {name} has a value that is out of range")
        return np.ascontiguousarray(array, dtype)

    def labels(self, name: ArrayName, count: int | None) -> Ints:
        """(count,): each a cluster or `OUTLIER`."""
        return self.integers(name, (count,), below=MOST_CLUSTERS, least=OUTLIER, dtype=LABEL)

    def dataset_rows(self, name: ArrayName, count: int | None) -> Ints:
        return self.integers(name, (count,), below=MOST_ROWS)

    def _shaped(self, name: ArrayName, kind: str, shape: Shape) -> np.ndarray:
        require(name in self._arrays, f"it has no array {name[:40]!r}")
        array = self._arrays[name]
        require(array.dtype.kind == kind, f"the array {name} holds {array.dtype}")
        require(array.ndim == len(shape), f"the array {name} has {array.ndim} dimensions, not {len(shape)}")
        for length, expected in zip(array.shape, shape, strict=True):
            require(expected in (None, length), f"the array {name} has a side of {length}, not {expected}")
        return array
