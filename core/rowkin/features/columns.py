"""What is known about a table's columns before any job looks at them."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

Kind = Literal["numeric", "categorical", "ordinal", "basket", "datetime", "identifier", "text", "constant"]
FEATURE_KINDS: frozenset[Kind] = frozenset({"numeric", "categorical", "ordinal", "basket"})
"""The kinds of the columns that are features by default."""


class Frequency(BaseModel):
    value: str
    count: int


class Column(BaseModel):
    """A column's kind and profile."""

    model_config = ConfigDict(frozen=True)

    name: str
    kind: Kind = Field(description="`datetime`, `identifier`, `text` and `constant` are not features unless asked for.")
    holds: Literal["numbers", "text", "times", "items"] = Field(
        description="How the cells are stored: Arrow integers or floats, strings, timestamps, or lists of strings."
    )
    missing: int = Field(description="Cells with no value.")
    distinct: int = Field(description="Different values, gaps aside. Counting stops at 100,000.")
    whole: bool = Field(default=False, description="Every value is a whole number or, for times, a whole day.")
    duration: bool = Field(default=False, description="The file stored durations, which are read as seconds.")
    minimum: float | None = None
    maximum: float | None = None
    mean: float | None = None
    most_common: list[Frequency] = Field(default=[], description="Up to ten values of a category or basket.")
    levels: list[str] | None = Field(default=None, description="An ordinal column's values, lowest first.")
