"""The jobs that run on one table."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Discriminator, Field, Tag, WithJsonSchema, model_validator

from rowkin.errors import InvalidInput, unknown
from rowkin.specs.algorithm import Reduction
from rowkin.specs.algorithms import ALGORITHMS, Algorithm
from rowkin.specs.base import MAX_K, Distance, Spec
from rowkin.specs.features import FeatureSpec
from rowkin.specs.indices import INDICES, Sledge

DEFAULT_MAX_K = 15


def _known_index(name: Any) -> Any:
    if isinstance(name, str) and name not in INDICES:
        raise unknown("index", name, INDICES)
    return name


def _known_algorithm(given: Any) -> Any:
    if isinstance(given, dict) and isinstance(name := given.get("name"), str) and name not in ALGORITHMS:
        raise unknown("algorithm", name, ALGORITHMS)
    return given


KnownAlgorithm = Annotated[Algorithm, BeforeValidator(_known_algorithm)]
IndexName = Annotated[str, BeforeValidator(_known_index), WithJsonSchema({"type": "string", "enum": [*INDICES]})]
IndexRequest = Annotated[
    Annotated[IndexName, Tag("name")] | Annotated[Sledge, Tag("options")],
    Discriminator(lambda given: "options" if isinstance(given, dict | Spec) else "name"),
]
Selector = Annotated[
    str,
    BeforeValidator(lambda name: name if name == "auto" else _known_index(name)),
    WithJsonSchema({"type": "string", "enum": ["auto", *INDICES]}),
]


class KRange(Spec):
    min: int = Field(default=2, ge=1, le=MAX_K)
    max: int = Field(default=DEFAULT_MAX_K, ge=1, le=MAX_K)

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.min > self.max:
            raise InvalidInput(f"k.min is {self.min}, above k.max, which is {self.max}.")
        return self


class TableJob(Spec):
    features: FeatureSpec = FeatureSpec()
    distance: Literal["auto"] | Distance = Field(
        default="auto", description="`auto` is Euclidean when every feature is numeric, Jaccard on baskets, else Gower."
    )
    seed: int = Field(default=0, ge=0, lt=2**32)


class ScoredJob(TableJob):
    indices: list[IndexRequest] | None = Field(
        default=None, max_length=100, description="By default every index that applies; `[]` computes none."
    )
    truth: str | None = Field(default=None, description="A column of known classes. It is never a feature.")
    budget: float = Field(
        default=100,
        gt=0,
        le=1e6,
        description="Pairwise indices sample past this many billion comparisons; the default fit scales with it.",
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
    select_by: Selector = "auto"
    min_cluster_size: int | None = Field(
        default=None,
        ge=1,
        le=10**12,
        description="No recommended cluster is smaller. By default 2% of a small table, down to 0.02%.",
    )


class Cluster(ScoredJob):
    """Fits one clustering."""

    kind: Literal["cluster"] = "cluster"
    algorithm: KnownAlgorithm
    k: int | None = Field(default=None, ge=1, le=MAX_K, description="Optional where the method finds its own.")


class Validate(ScoredJob):
    """Scores and describes partitions made elsewhere. An empty label, or -1 among labels from 0, marks an outlier."""

    kind: Literal["validate"] = "validate"
    labels: list[str] = Field(min_length=1, max_length=200, description="One column for each partition.")


class Explore(TableJob):
    """Measures the table's tendency to cluster, and maps it."""

    kind: Literal["explore"] = "explore"
    embedding: Reduction = "famd"


class Generate(Spec):
    """Makes a dataset with known clusters in its column `truth`."""

    kind: Literal["generate"] = "generate"
    generator: Literal["catbird", "mixed_blobs", "big_blobs", "baskets"]
    rows: int = Field(
        default=5000, ge=2, le=10**9, description="For catbird, the number that its sizes are drawn from."
    )
    k: int = Field(default=3, ge=1, le=MAX_K)
    numbers: int | None = Field(default=None, ge=0, le=5000, description="Blobs. By default 5 if mixed, 20 if big.")
    categories: int | None = Field(
        default=None, ge=0, le=5000, description="By default 5 for mixed blobs, 30 for catbird."
    )
    levels: int = Field(default=3, ge=2, le=10_000, description="Mixed blobs.")
    deviation: float | None = Field(
        default=None, ge=0, le=1e6, description="Blobs. By default 0.1 if mixed, 0.05 if big."
    )
    relevant: int | None = Field(
        default=None, ge=1, le=1000, description="Catbird. By default two thirds of the columns."
    )
    lam: float = Field(default=0.8, ge=0, le=1, description="Catbird's λ.")
    eps: float = Field(default=0.1, ge=0, le=1, description="Catbird's ε, and the share of stray items in baskets.")
    balanced: bool = Field(default=True, description="Catbird.")
    items: int = Field(default=1000, ge=1, le=200_000, description="Baskets.")
    seed: int = Field(default=0, ge=0, lt=2**32)

    @property
    def shape(self) -> tuple[int, int]:
        """The numeric and the categorical columns."""
        if self.generator == "baskets":
            return 0, 0
        if self.generator == "catbird":
            return 0, 30 if self.categories is None else self.categories
        if self.generator == "big_blobs":
            return 20 if self.numbers is None else self.numbers, 0
        return 5 if self.numbers is None else self.numbers, 5 if self.categories is None else self.categories

    @model_validator(mode="after")
    def _can_be_made(self) -> Self:
        if self.generator != "baskets" and not sum(self.shape):
            raise InvalidInput("The table needs at least one column.")
        if self.generator == "catbird" and (self.rows < (self.k + 1) ** 2 or (self.relevant or 0) > self.shape[1]):
            raise InvalidInput(
                "Catbird needs at least (k + 1)² rows, and no more `relevant` columns than `categories`."
            )
        if self.generator != "big_blobs" and self.rows * max(12, sum(self.shape)) > 200_000_000:
            raise InvalidInput("Only big_blobs makes more than 200,000,000 cells. Ask for fewer rows or columns.")
        return self


Job = Sweep | Cluster | Validate | Explore
