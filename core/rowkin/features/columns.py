"""What is known about a table's columns before any job looks at them."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from rowkin.results import omitted_if_none

Kind = Literal[
    "numeric",
    "categorical",
    "ordinal",
    "basket",
    "vector",
    "cyclic",
    "location",
    "datetime",
    "identifier",
    "text",
    "constant",
]
FEATURE_KINDS: frozenset[Kind] = frozenset(
    {"numeric", "categorical", "ordinal", "basket", "vector", "cyclic", "location"}
)
"""The kinds of the columns that are features by default."""
Holds = Literal["numbers", "text", "times", "items", "vectors"]


class Frequency(BaseModel):
    value: str
    count: int


class Column(BaseModel):
    """A column's kind and profile."""

    model_config = ConfigDict(frozen=True)

    name: str
    label: str | None = omitted_if_none("What the file says of the column, such as a survey's question.")
    unit: str | None = omitted_if_none("From a row of units below the header.")
    kind: Kind = Field(description="`datetime`, `identifier`, `text` and `constant` are not features unless asked for.")
    holds: Holds = Field(
        description="How the cells are stored: Arrow floats, strings, timestamps, lists of strings or lists of floats."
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
    dimensions: int | None = omitted_if_none("The length of each vector.")
    period: float | None = omitted_if_none("After which a cyclic column comes round again.")
    paradata: bool | None = omitted_if_none("It says how a survey was taken, and so is no feature unless asked for.")

    @property
    def width(self) -> int:
        """How many cells each of its values counts as."""
        return self.dimensions or 1
