"""Which columns a job looks at, and how."""

from typing import Annotated, Literal

from pydantic import FailFast, Field

from rowkin.specs.base import Spec

FeatureKind = Literal["numeric", "categorical", "ordinal", "vector", "cyclic", "location"]
"""What a request can ask a column to be used as. A column of baskets or vectors can be nothing else."""
UsedKind = FeatureKind | Literal["basket"]
FeatureKinds = dict[str, UsedKind]
"""The name of each feature of a job, with the kind that it is used as."""
Scale = Literal["standard", "robust", "range", "none"]


class FeatureSpec(Spec):
    include: list[str] | None = Field(
        default=None,
        description="The columns to cluster on. By default, all but dates, identifiers, free text and constants.",
    )
    exclude: list[str] = Field(default=[], description="Columns to leave out.")
    describe: list[str] = Field(default=[], description="Columns that describe the clusters but do not shape them.")
    kinds: dict[str, FeatureKind] = Field(default={}, description="Use a column as another kind than it was read as.")
    levels: dict[str, Annotated[list[str | int | float], FailFast()]] = Field(
        default={}, description="The values of an ordinal column, lowest first."
    )
    periods: dict[str, Annotated[float, Field(ge=1e-9, le=1e15)]] = Field(
        default={}, description="After which a cyclic column comes round again, such as 24 for the hour of the day."
    )
    weights: dict[str, Annotated[float, Field(ge=0, le=1e6)]] = Field(
        default={}, description="A column of weight 2 counts as if it stood in the table twice."
    )
    row_weights: str | None = Field(
        default=None,
        description="A column of weights. Whole numbers count copies of a row; others are rescaled to average 1.",
    )
    scale: Scale = Field(
        default="standard",
        description="Numbers are divided by their standard deviation, interquartile range (`robust`) or range.",
    )
    missing: Literal["keep", "drop"] = Field(default="keep", description="`drop` leaves out rows with a gap.")
    bins: int = Field(
        default=4,
        ge=2,
        le=64,
        description="How many quantile bins a number is cut into, for methods that count categories.",
    )
