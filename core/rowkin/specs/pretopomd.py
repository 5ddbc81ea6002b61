"""The spec of PretopoMD."""

from typing import Annotated, Literal, NamedTuple, Self

from pydantic import Field, model_validator

from rowkin.errors import InvalidInput, unknown
from rowkin.specs.algorithm import About, AlgorithmSpec
from rowkin.specs.base import Spec
from rowkin.specs.features import FeatureKinds
from rowkin.specs.rule import Clauses, parse_rule

MOST_ROWS = 10_000
DEFAULT_NETWORK = "all"
"""The name of the one network, over all the features, of a spec that gives none."""

Positive = Annotated[float, Field(gt=0, le=1e12)]


class Coefficients(NamedTuple):
    """The four coefficients of the PretopoMD paper's formulas for a network's radius and threshold."""

    square_length: float
    radius: float
    closest: float
    threshold_power: float


class Network(Spec):
    """One sense in which rows are similar. Whatever is left unset is tuned."""

    columns: list[str] = Field(min_length=1)
    metric: Literal["euclidean", "manhattan", "hamming", "gower", "cosine", "jaccard"] | None = Field(
        default=None,
        description="By default Euclidean on the scaled numbers, with 0.5 added to the square for each mismatch.",
    )
    radius: Positive | None = Field(default=None, description="Weights fall from 1 to 0 over this distance.")
    neighbours: int | None = Field(
        default=None,
        ge=1,
        le=500,
        description="In place of a radius: each row gives weight 1 to this many nearest rows.",
    )
    threshold: Positive | None = Field(
        default=None, description="The network holds for a row whose weights to a set's members add up to this."
    )

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if self.radius and self.neighbours:
            raise InvalidInput("A network has a `radius` or `neighbours`, not both.")
        return self


class PretopoMD(AlgorithmSpec):
    """Grows seeds for as long as a logical rule over networks admits more rows, and returns their hierarchy."""

    about = About(
        suits="Mixed tables, where you can say what similar means.", source="The PretopoMD paper", finds_k=True
    )
    name: Literal["pretopomd"] = "pretopomd"
    networks: dict[Annotated[str, Field(pattern=r"^\w{1,60}$")], Network] = Field(
        default={}, max_length=16, description="By default, one nearest-neighbour network over all features."
    )
    rule: str | None = Field(
        default=None, description="Such as `position AND (size OR shape)`. By default, all joined by AND."
    )
    square_length_coeff: Positive | None = Field(
        default=None,
        description=(
            "The square length is this times the largest distance, over the root of the number of rows. Default 1. "
            "Setting any of the four coefficients uses the PretopoMD paper's radii and thresholds."
        ),
    )
    radius_coeff: Positive | None = Field(default=None, description="The radius in square lengths. Default 2.5.")
    closest_coeff: Positive | None = Field(
        default=None, description="Rows this many square lengths apart count as one. Default 1."
    )
    threshold_power: float | None = Field(
        default=None,
        gt=0,
        le=20,
        description="The exponent in the PretopoMD paper's formula for a threshold. Default 2.",
    )
    seeds: Literal["nearest", "random_walk"] = "nearest"
    seed_size: int | None = Field(
        default=None, ge=1, le=500, description="Rows in each seed. By default it suits the networks."
    )
    attraction: float = Field(default=0.5, gt=0, le=1, description="B attracts A when |B|·|A∩B| / |A|² reaches this.")
    min_size: int | None = Field(
        default=None, ge=1, description="The fewest rows in a cluster. By default 1% of the rows, and more than a seed."
    )
    leftovers: Literal["assign", "outliers"] = Field(
        default="assign", description="Rows that no cluster grows to are assigned to one, or become outliers."
    )
    sample_rows: int = Field(
        default=MOST_ROWS, ge=2, le=MOST_ROWS, description="With more rows than this, a sample is clustered."
    )

    @property
    def clauses(self) -> Clauses:
        """The rule in disjunctive normal form. With no rule, every network must hold."""
        if self.rule is not None:
            return parse_rule(self.rule, self.networks)
        return [frozenset(self.networks or [DEFAULT_NETWORK])]

    @property
    def used_networks(self) -> dict[str, Network]:
        """Those that the simplified rule names."""
        named = frozenset().union(*self.clauses)
        return {name: network for name, network in self.networks.items() if name in named}

    @property
    def tunes_radii(self) -> bool:
        """Whether some network's radius must be searched for."""
        lacks_radius = any(not network.radius and not network.neighbours for network in self.used_networks.values())
        return lacks_radius and not self.follows_the_paper

    @property
    def coefficients(self) -> Coefficients:
        """With defaults for those that are not set."""
        return Coefficients(
            square_length=self.square_length_coeff or 1,
            radius=self.radius_coeff or 2.5,
            closest=self.closest_coeff or 1,
            threshold_power=self.threshold_power or 2,
        )

    @property
    def follows_the_paper(self) -> bool:
        """Whether radii and thresholds come from the paper's formulas, in place of a search."""
        return any((self.square_length_coeff, self.radius_coeff, self.closest_coeff, self.threshold_power))

    @model_validator(mode="after")
    def _rule_parses(self) -> Self:
        if self.rule is None:
            return self
        if not self.networks:
            raise InvalidInput("A rule needs `networks`: for each name in it, the columns that it compares.")
        parse_rule(self.rule, self.networks)
        return self

    def check(self, kinds: FeatureKinds) -> None:
        super().check(kinds)
        if self.networks and self.reduce:
            raise InvalidInput("`reduce` replaces the columns that `networks` name. Use one or the other.")
        for network in self.networks.values():
            for column in network.columns:
                if column not in kinds:
                    raise unknown("feature", column, kinds)
                if kinds[column] == "basket" and network.metric in ("hamming", "gower"):
                    raise InvalidInput(f"The {network.metric} metric does not apply to baskets. Use jaccard.")
