"""The spec of PretopoMD."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from rowkin.errors import InvalidInput, unknown
from rowkin.specs.algorithm import About, AlgorithmSpec
from rowkin.specs.base import Spec
from rowkin.specs.rule import Clauses, parse_rule

MOST_ROWS = 10_000
Positive = Annotated[float, Field(gt=0, le=1e12)]


class Network(Spec):
    """One sense in which rows are similar. Whatever is left unset is tuned."""

    columns: list[str] = Field(min_length=1)
    metric: Literal["euclidean", "manhattan", "hamming", "gower", "cosine", "jaccard"] | None = Field(
        default=None,
        description="By default Euclidean on the scaled numbers, with 0.5 added to the square for each mismatch.",
    )
    radius: Positive | None = Field(default=None, description="Weights fall from 1 to 0 over this distance.")
    neighbours: int | None = Field(
        default=None, ge=1, le=500, description="In place of a radius: weight 1 to the nearest."
    )
    threshold: Positive | None = Field(
        default=None, description="The summed weight to a set at which the network holds."
    )

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if self.radius and self.neighbours:
            raise InvalidInput("A network has a `radius` or `neighbours`, not both.")
        return self


class PretopoMD(AlgorithmSpec):
    """Grows seeds for as long as a logical rule over networks admits more rows, and returns their hierarchy."""

    about = About("Mixed tables, where you can say what similar means.", "The PretopoMD paper", finds_k=True)
    name: Literal["pretopomd"] = "pretopomd"
    networks: dict[Annotated[str, Field(pattern=r"^\w{1,60}$")], Network] = Field(
        default={}, max_length=16, description="By default, one nearest-neighbour network over all features."
    )
    rule: str | None = Field(
        default=None, description="Such as `position AND (size OR shape)`. By default, all joined by AND."
    )
    square_length_coeff: Positive | None = Field(
        default=None,
        description="Setting any of the four coefficients uses the paper's radii and thresholds. Default 1.",
    )
    radius_coeff: Positive | None = Field(default=None, description="The radius in square lengths. Default 2.5.")
    closest_coeff: Positive | None = Field(
        default=None, description="Rows this many square lengths apart count as one. Default 1."
    )
    threshold_power: float | None = Field(default=None, gt=0, le=20, description="Default 2.")
    seeds: Literal["nearest", "random_walk"] = "nearest"
    seed_size: int | None = Field(default=None, ge=1, le=500)
    attraction: float = Field(default=0.5, gt=0, le=1, description="B attracts A when |B|·|A∩B| / |A|² reaches this.")
    min_size: int | None = Field(default=None, ge=1, description="By default 1% of the rows, and more than a seed.")
    leftovers: Literal["assign", "outliers"] = Field(default="assign", description="Rows that no cluster reaches.")
    sample_rows: int = Field(default=MOST_ROWS, ge=2, le=MOST_ROWS, description="Past this, a sample is clustered.")

    @property
    def clauses(self) -> Clauses:
        return parse_rule(self.rule, self.networks) if self.rule is not None else [frozenset(self.networks or ["all"])]

    @property
    def used_networks(self) -> dict[str, Network]:
        named = frozenset().union(*self.clauses)
        return {name: network for name, network in self.networks.items() if name in named}

    @property
    def tunes_radii(self) -> bool:
        is_open = any(not one.radius and not one.neighbours for one in self.used_networks.values())
        return is_open and not self.follows_the_paper

    @property
    def coefficients(self) -> tuple[float, float, float, float]:
        return (
            self.square_length_coeff or 1,
            self.radius_coeff or 2.5,
            self.closest_coeff or 1,
            self.threshold_power or 2,
        )

    @property
    def follows_the_paper(self) -> bool:
        return any((self.square_length_coeff, self.radius_coeff, self.closest_coeff, self.threshold_power))

    @model_validator(mode="after")
    def _rule_parses(self) -> Self:
        if self.rule is not None and not self.networks:
            raise InvalidInput("A rule needs `networks`: for each name in it, the columns that it compares.")
        _ = self.clauses
        return self

    def check(self, kinds: dict[str, str]) -> None:
        super().check(kinds)
        if self.networks and self.reduce:
            raise InvalidInput("`reduce` replaces the columns that `networks` name. Use one or the other.")
        for network in self.networks.values():
            for column in network.columns:
                if column not in kinds:
                    raise unknown("feature", column, kinds)
                if kinds[column] == "basket" and network.metric in ("hamming", "gower"):
                    raise InvalidInput(f"The {network.metric} metric does not apply to baskets. Use jaccard.")
