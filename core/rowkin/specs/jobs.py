"""The jobs that run on one table."""

from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import BeforeValidator, Discriminator, Field, Tag, WithJsonSchema, model_validator

from rowkin.errors import InvalidInput, unknown
from rowkin.specs.algorithm import Reduction
from rowkin.specs.algorithms import ALGORITHMS, Algorithm
from rowkin.specs.base import MAX_K, Distance, Spec
from rowkin.specs.features import FeatureSpec
from rowkin.specs.indices import INDICES, Sledge

DEFAULT_MAX_K = 15
DEFAULT_BUDGET = 100

MOST_GENERATED_CELLS = 200_000_000
"""For the generators that make their whole table in memory."""
LEAST_CELLS_PER_ROW = 12
"""The mean size of a generated basket. Towards that limit, no row counts for less."""


def _known_index(name: Any) -> Any:
    if isinstance(name, str) and name not in INDICES:
        raise unknown("index", name, INDICES)
    return name


def _known_selector(name: Any) -> Any:
    return name if name == "auto" else _known_index(name)


def _known_algorithm(given: Any) -> Any:
    name = given.get("name") if isinstance(given, dict) else None
    if isinstance(name, str) and name not in ALGORITHMS:
        raise unknown("algorithm", name, ALGORITHMS)
    return given


def _form_of_index_request(given: Any) -> str:
    return "options" if isinstance(given, dict | Spec) else "name"


# These check names before pydantic does, so that a mistyped one is met with a suggestion.
KnownAlgorithm = Annotated[Algorithm, BeforeValidator(_known_algorithm)]
IndexName = Annotated[str, BeforeValidator(_known_index), WithJsonSchema({"type": "string", "enum": [*INDICES]})]
IndexRequest = Annotated[
    Annotated[IndexName, Tag("name")] | Annotated[Sledge, Tag("options")],
    Discriminator(_form_of_index_request),
]
Selector = Annotated[
    str,
    BeforeValidator(_known_selector),
    WithJsonSchema({"type": "string", "enum": ["auto", *INDICES]}),
]


class KRange(Spec):
    """The numbers of clusters to try, both ends included."""

    min: int = Field(default=2, ge=1, le=MAX_K)
    max: int = Field(default=DEFAULT_MAX_K, ge=1, le=MAX_K)

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.min > self.max:
            raise InvalidInput(f"k.min is {self.min}, above k.max, which is {self.max}.")
        return self


class TableJob(Spec):
    """A job that reads a table's features."""

    features: FeatureSpec = FeatureSpec()
    distance: Literal["auto"] | Distance = Field(
        default="auto",
        description=(
            "`auto` is Euclidean when every feature is numeric or ordinal, Jaccard on baskets, and cosine on a vector "
            "alone. Otherwise it is Euclidean if there is a vector, cycle or location, and else Gower."
        ),
    )
    seed: int = Field(default=0, ge=0, lt=2**32)


class ScoredJob(TableJob):
    """A job that scores and describes partitions."""

    indices: list[IndexRequest] | None = Field(
        default=None, max_length=100, description="By default every index that applies; `[]` computes none."
    )
    truth: str | None = Field(default=None, description="A column of known classes. It is never a feature.")
    budget: float = Field(
        default=DEFAULT_BUDGET,
        gt=0,
        le=1e6,
        description=(
            "Pairwise indices use a sample where they would need more than this many billion comparisons. "
            "The number of rows that a default sweep searches also grows with it."
        ),
    )
    exact: bool = Field(default=False, description="Never sample an index, whatever it costs.")
    descriptors: int = Field(default=25, ge=0, le=1000, description="The most descriptors to keep for each cluster.")


class Sweep(ScoredJob):
    """Fits algorithms for a range of k, scores every candidate and recommends one."""

    kind: Literal["sweep"] = "sweep"
    algorithms: list[KnownAlgorithm] | None = Field(
        default=None, min_length=1, max_length=50, description="By default, those that suit the table."
    )
    k: KRange = KRange()
    select_by: Selector = Field(
        default="auto", description="An index to recommend by, in place of the automatic choice."
    )
    min_cluster_size: int | None = Field(
        default=None,
        ge=1,
        le=10**12,
        description=(
            "The fewest rows in a recommended cluster. "
            "By default 2% of a small table, and ever less of a larger one, down to 0.02%."
        ),
    )

    @property
    def has_short_list(self) -> bool:
        """Whether its candidates are the best few of a search, and not each algorithm's series over k."""
        return not self.algorithms and self.select_by == "auto"


class Cluster(ScoredJob):
    """Fits one clustering."""

    kind: Literal["cluster"] = "cluster"
    algorithm: KnownAlgorithm
    k: int | None = Field(
        default=None, ge=1, le=MAX_K, description="The number of clusters. Optional where the algorithm finds its own."
    )


class Validate(ScoredJob):
    """Scores and describes partitions made elsewhere. An empty label, or -1 among labels from 0, marks an outlier."""

    kind: Literal["validate"] = "validate"
    labels: list[str] = Field(min_length=1, max_length=200, description="One column for each partition.")


class Explore(TableJob):
    """Measures the table's tendency to cluster, and maps it."""

    kind: Literal["explore"] = "explore"
    embedding: Reduction = "famd"


class ColumnCounts(NamedTuple):
    numbers: int
    categories: int


class Generate(Spec):
    """Makes a dataset with known clusters in its column `truth`."""

    kind: Literal["generate"] = "generate"
    generator: Literal["catbird", "mixed_blobs", "big_blobs", "baskets"]
    rows: int = Field(
        default=5000, ge=2, le=10**9, description="Catbird makes fewer: its clusters' sizes are shares of this number."
    )
    k: int = Field(default=3, ge=1, le=MAX_K)
    numbers: int | None = Field(
        default=None, ge=0, le=5000, description="Numeric columns. By default 5 for mixed blobs, 20 for big blobs."
    )
    categories: int | None = Field(
        default=None, ge=0, le=5000, description="Categorical columns. By default 5 for mixed blobs, 30 for catbird."
    )
    levels: int = Field(
        default=3, ge=2, le=10_000, description="For mixed blobs, the levels of each categorical column."
    )
    deviation: float | None = Field(
        default=None,
        ge=0,
        le=1e6,
        description="Each cluster's standard deviation. By default 0.1 for mixed blobs, 0.05 for big blobs.",
    )
    relevant: int | None = Field(
        default=None,
        ge=1,
        le=1000,
        description="For catbird, how many columns mark each cluster. By default two thirds of them.",
    )
    lam: float = Field(
        default=0.8, ge=0, le=1, description="Catbird's λ: the rate of ones in a cluster's relevant columns."
    )
    eps: float = Field(
        default=0.1,
        ge=0,
        le=1,
        description="Catbird's ε, the rate of ones in the other columns. For baskets, the share of stray items.",
    )
    balanced: bool = Field(default=True, description="For catbird, whether the clusters are of equal size.")
    items: int = Field(default=1000, ge=1, le=200_000, description="For baskets, the number of different items.")
    seed: int = Field(default=0, ge=0, lt=2**32)

    @property
    def shape(self) -> ColumnCounts:
        """The numeric and categorical columns that the generator makes. Baskets are neither."""
        match self.generator:
            case "baskets":
                return ColumnCounts(numbers=0, categories=0)
            case "catbird":
                return ColumnCounts(numbers=0, categories=_given_or(self.categories, 30))
            case "big_blobs":
                return ColumnCounts(numbers=_given_or(self.numbers, 20), categories=0)
            case "mixed_blobs":
                return ColumnCounts(numbers=_given_or(self.numbers, 5), categories=_given_or(self.categories, 5))

    @model_validator(mode="after")
    def _can_be_made(self) -> Self:
        columns = self.shape.numbers + self.shape.categories
        if self.generator != "baskets" and not columns:
            raise InvalidInput("The table needs at least one column.")
        if self.generator == "catbird":
            has_too_few_rows = self.rows < (self.k + 1) ** 2
            has_too_few_columns = self.relevant is not None and self.relevant > columns
            if has_too_few_rows or has_too_few_columns:
                raise InvalidInput(
                    "Catbird needs at least (k + 1)² rows, and no more `relevant` columns than `categories`."
                )
        cells = self.rows * max(LEAST_CELLS_PER_ROW, columns)
        if self.generator != "big_blobs" and cells > MOST_GENERATED_CELLS:
            raise InvalidInput(
                f"Only big_blobs makes more than {MOST_GENERATED_CELLS:,} cells. Ask for fewer rows or columns."
            )
        return self


def _given_or(count: int | None, default: int) -> int:
    return default if count is None else count


Job = Sweep | Cluster | Validate | Explore
