"""The registry of validity indices. The entry `x` is computed by the function `x` of `rowkin.indices.<family>`."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Annotated, Literal

from pydantic import Field, model_validator

from rowkin.errors import InvalidInput
from rowkin.specs.base import Spec


class ChoiceRule(StrEnum):
    """How an index's curve over k becomes one choice."""

    MAX = "the largest value"
    MIN = "the smallest value"
    ELBOW = "the elbow: the point furthest from the chord"
    KNEE = "the knee: the point furthest above the chord"
    PLATEAU = "the first k whose next gain is under 1% of the curve's range"
    LEAST_RATIO = "the least ratio to the value at k - 1, before the first rise"
    MAX_NORMALISED = "the largest (k * value - 1) / (k - 1)"
    MIN_PER_LOG_K = "the smallest value / log k"
    NEVER = "never"


class Sledge(Spec):
    """SLEDge or SLEDgeH with options."""

    name: Literal["sledge", "sledgeh"]
    weights: Annotated[list[Annotated[float, Field(ge=0, le=1e6)]], Field(min_length=4, max_length=4)] | None = Field(
        default=None, description="Of S, L, E and D. By default 1 each for `sledge`; 0.3, 0.1, 0.5, 0.1 for `sledgeh`."
    )
    aggregation: Literal["median", "harmonic", "geometric"] = "median"
    threshold: float = Field(
        default=0, ge=0, le=1, description="Zeroes an item's support below min + t * (max - min) across clusters."
    )

    @model_validator(mode="after")
    def _some_weight(self) -> "Sledge":
        if self.weights is not None and not any(self.weights):
            raise InvalidInput("Give at least one of the four weights a value above 0.")
        return self


@dataclass(frozen=True)
class Index:
    name: str
    family: Literal["pairwise", "centroid", "categorical", "membership", "agreement", "external"]
    direction: Literal["higher", "lower"]
    rule: ChoiceRule
    measures: str
    misleads: str
    source: str
    departs: str = ""
    needs: Literal["truth", "memberships", "likelihood", "algorithms"] | None = None
    options: type[Spec] | None = None


_BIG_DATA = "Luna-Romera et al. 2018"
_SLEDGEH = "The SLEDgeHammer paper"
_ONE_ROW = "One stray row can decide it."
_CLASSES = "Classes need not be clusters."

# fmt: off
INDICES = {index.name: index for index in [
    Index("silhouette", "pairwise", "higher", ChoiceRule.MAX,
          "How much nearer rows are to their own cluster than to the next, from -1 to 1.",
          "It rewards splitting off a few outliers, and prefers coarse splits.", "Rousseeuw 1987"),
    Index("calinski_harabasz", "centroid", "higher", ChoiceRule.MAX,
          "Variance between clusters over variance within them.",
          "On categories it nearly always picks 2.", "Caliński and Harabasz 1974"),
    Index("davies_bouldin", "centroid", "lower", ChoiceRule.MIN,
          "Each cluster's spread against its distance to the most similar cluster.",
          "Tiny clusters have no spread and look good.", "Davies and Bouldin 1979",
          departs="Null, not 0, when two centroids coincide."),
    Index("sse", "centroid", "lower", ChoiceRule.ELBOW,
          "The sum of squared distances to the centroids.",
          "It always falls with k, and has an elbow even on noise.", "Thorndike 1953"),
    Index("dunn", "pairwise", "higher", ChoiceRule.MAX,
          "The closest pair between clusters over the largest diameter.", _ONE_ROW, "Dunn 1974"),
    Index("dunn_centroid", "pairwise", "higher", ChoiceRule.MAX,
          "The closest pair of centroids over the largest Euclidean diameter.", _ONE_ROW, _BIG_DATA),
    Index("max_diameter", "pairwise", "lower", ChoiceRule.ELBOW,
          "The largest distance within a cluster.", _ONE_ROW, _BIG_DATA),
    Index("within_distance", "pairwise", "lower", ChoiceRule.ELBOW,
          "The mean distance over pairs in the same cluster.", "It falls with k.", _BIG_DATA),
    Index("between_distance", "pairwise", "higher", ChoiceRule.ELBOW,
          "The mean distance over pairs in different clusters.", "A few far rows raise it.", _BIG_DATA),
    Index("bd_silhouette", "centroid", "higher", ChoiceRule.PLATEAU,
          "The centroids' spread against the rows' distance to their centroid.",
          "It rises with k, so only its plateau means anything.", _BIG_DATA,
          departs="The paper takes the first maximum, which noise can move."),
    Index("bd_dunn", "centroid", "higher", ChoiceRule.KNEE,
          "The least distance from a centroid to their mean, over the largest cluster radius.",
          "A cluster in the middle of the others takes it to 0.", _BIG_DATA,
          departs="The paper takes the first maximum, which noise can move."),
    Index("bd_silhouette_squared", "centroid", "higher", ChoiceRule.PLATEAU,
          "`bd_silhouette` on squared distances between pairs of centroids.",
          "It nears 1 quickly.", _BIG_DATA, departs="Follows the authors' program, not their text."),
    Index("bd_dunn_squared", "centroid", "higher", ChoiceRule.MAX,
          "`bd_dunn` on squared distances between pairs of centroids.",
          _ONE_ROW, _BIG_DATA, departs="Follows the authors' program, not their text."),
    Index("sledge", "categorical", "higher", ChoiceRule.MAX,
          "The support, length, exclusivity and contrast of each cluster's descriptors.",
          "One stray row gives a cluster a descriptor, so noise erases exclusivity.", _SLEDGEH, options=Sledge),
    Index("sledgeh", "categorical", "higher", ChoiceRule.MAX,
          "`sledge` with its four parts weighted.",
          "As `sledge`; it is weak where classes overlap.", _SLEDGEH, options=Sledge),
    Index("cubage", "categorical", "higher", ChoiceRule.MAX,
          "The entropy that each cluster explains, over the entropy left within clusters.",
          "It leans to few clusters.", "Gao and Yang 2018",
          departs="Follows the SLEDgeHammer paper's tables, not its equation 19, which picks the largest k."),
    Index("cdr", "pairwise", "lower", ChoiceRule.LEAST_RATIO,
          "How unevenly rows are spaced within clusters.",
          "It falls with k, and is 0 for any partition of a regular grid.", "Rojas-Thomas and Santos 2021",
          departs="Spacing is to the nearest non-identical row, as in the SLEDgeHammer paper's program."),
    Index("consensus", "agreement", "higher", ChoiceRule.MAX,
          "The mean ARI between the algorithms' partitions at one k.",
          "Similar algorithms agree even on noise.", "Vinh and Epps 2009",
          departs="A mean over pairs, not a sum.", needs="algorithms"),
    Index("fpc", "membership", "higher", ChoiceRule.MAX_NORMALISED,
          "The mean squared membership, from 1/k to 1.",
          "It drifts with k and with the fuzzifier.", "Bezdek 1981", needs="memberships"),
    Index("partition_entropy", "membership", "lower", ChoiceRule.MIN_PER_LOG_K,
          "The mean entropy of the memberships, from 0 to log k.",
          "It drifts with k and with the fuzzifier.", "Bezdek 1981", needs="memberships"),
    Index("bic", "membership", "lower", ChoiceRule.MIN,
          "The mixture's misfit plus a charge for its parameters.",
          "It spends extra clusters on skew and correlation.", "Schwarz 1978", needs="likelihood"),
    Index("icl", "membership", "lower", ChoiceRule.MIN,
          "`bic` plus twice the entropy of the memberships.",
          "It merges real groups that overlap.", "Biernacki, Celeux and Govaert 2000", needs="likelihood"),
    Index("ari", "external", "higher", ChoiceRule.NEVER,
          "Agreement with `truth` on pairs of rows: 0 by chance, 1 at best.",
          _CLASSES, "Hubert and Arabie 1985", needs="truth"),
    Index("nmi", "external", "higher", ChoiceRule.NEVER,
          "Information shared with `truth`, over the mean of the two entropies.",
          "It rises with k by chance alone.", "Strehl and Ghosh 2002", needs="truth"),
    Index("ami", "external", "higher", ChoiceRule.NEVER,
          "`nmi` corrected for chance.", _CLASSES, "Vinh, Epps and Bailey 2010", needs="truth"),
    Index("purity", "external", "higher", ChoiceRule.NEVER,
          "The share of rows in their cluster's commonest class.",
          "It is 1 when every row is alone.", "Zhao and Karypis 2001", needs="truth"),
    Index("variation_of_information", "external", "lower", ChoiceRule.NEVER,
          "The information, in nats, that the partition and `truth` do not share.",
          "Its range grows with k.", "Meilă 2007", needs="truth"),
]}
# fmt: on
