"""The base class, limits and types that the specs share."""

from typing import Literal

from pydantic import BaseModel, ConfigDict

MAX_K = 1000
MAX_CLASSES = 10_000
"""The most different values in a column of known classes."""

Distance = Literal["euclidean", "gower", "hamming", "manhattan", "cosine", "jaccard", "famd"]


class Spec(BaseModel):
    """Part of a request. It is immutable, and refuses unknown fields and numbers that are not finite."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)
