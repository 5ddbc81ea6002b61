"""The ground that every spec shares."""

from typing import Literal

from pydantic import BaseModel, ConfigDict

MAX_K = 1000
MAX_CLASSES = 10_000
"""Different values in a column of known classes."""

Distance = Literal["euclidean", "gower", "hamming", "manhattan", "cosine", "jaccard", "famd"]


class Spec(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)
