"""Stored predictors, loaded on first use and kept for the next."""

import threading
from collections import OrderedDict
from typing import TYPE_CHECKING, NamedTuple

from rowkin_store.blobs import Blobs
from rowkin_store.clusterings import MODELS, ClusteringRow

if TYPE_CHECKING:
    from rowkin.models.format.file import StoredPredictors
    from rowkin.models.predictor import Predictor

KEPT_BYTES = 256 * 2**20
OVERHEAD_BYTES = 2**20
"""Counted for each file on top of its size, so that very many small ones are not all kept."""


class _Loaded(NamedTuple):
    predictors: StoredPredictors
    size: int


class ModelCache:
    """Keeps the model files of the jobs that were used last."""

    def __init__(self, blobs: Blobs) -> None:
        self._blobs = blobs
        self._lock = threading.Lock()
        self._by_prefix: OrderedDict[str, _Loaded] = OrderedDict()

    def of(self, clustering: ClusteringRow) -> Predictor:
        with self._lock:
            loaded = self._by_prefix.pop(clustering.prefix, None)
        if loaded is None:
            loaded = self._load(clustering.prefix)
        with self._lock:
            self._make_room(loaded.size)
            self._by_prefix[clustering.prefix] = loaded
        return loaded.predictors[clustering.position]

    def _load(self, prefix: str) -> _Loaded:
        from rowkin.models.format import read_predictors  # Loads numba, which most API processes never need.

        data = self._blobs.get(f"{prefix}/{MODELS}")
        return _Loaded(read_predictors(data), len(data) + OVERHEAD_BYTES)

    def _make_room(self, size: int) -> None:
        while self._by_prefix and size + sum(loaded.size for loaded in self._by_prefix.values()) > KEPT_BYTES:
            self._by_prefix.popitem(last=False)
