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


SledgeWeight = Annotated[float, Field(ge=0, le=1e6)]
SledgeWeights = Annotated[list[SledgeWeight], Field(min_length=4, max_length=4)]


class Sledge(Spec):
    """SLEDge or SLEDgeH with options."""

    name: Literal["sledge", "sledgeh"]
    weights: SledgeWeights | None = Field(
        default=None,
        description=(
            "The weights of the four parts S, L, E and D. "
            "By default 1 each for `sledge`, and 0.3, 0.1, 0.5 and 0.1 for `sledgeh`."
        ),
    )
    aggregation: Literal["median", "harmonic", "geometric"] = Field(
        default="median", description="How the four weighted parts are combined."
    )
    threshold: float = Field(
        default=0,
        ge=0,
        le=1,
        description="An item's support counts as 0 where it is below min + threshold * (max - min) over the clusters.",
    )

    @model_validator(mode="after")
    def _some_weight(self) -> Sledge:
        if self.weights is not None and not any(self.weights):
            raise InvalidInput("Give at least one of the four weights a value above 0.")
        return self


@dataclass(frozen=True)
class Index:
    """What the catalogue says of an index, and what scoring needs to know."""

    name: str
    family: Literal["pairwise", "centroid", "categorical", "membership", "agreement", "external"]
    direction: Literal["higher", "lower"]
    """Which values are better."""
    rule: ChoiceRule
    measures: str
    misleads: str
    """When or how it does so."""
    source: str
    departs: str = ""
    """How it differs here from its source."""
    needs: Literal["truth", "memberships", "likelihood", "algorithms"] | None = None
    """What it needs besides the features and labels. `algorithms` means that several were fitted at one k."""
    options: type[Spec] | None = None
    """The spec that a request can give in place of its name."""


_LUNA_ROMERA = "Luna-Romera et al. 2018"
_SLEDGEHAMMER = "The SLEDgeHammer paper"
_ONE_ROW_DECIDES = "One stray row can decide it."
_CLASSES_ARE_NOT_CLUSTERS = "Classes need not be clusters."

_ENTRIES = [
    Index(
        name="silhouette",
        family="pairwise",
        direction="higher",
        rule=ChoiceRule.MAX,
        measures="How much nearer rows are to their own cluster than to the next, from -1 to 1.",
        misleads="It rewards splitting off a few outliers, and prefers coarse splits.",
        source="Rousseeuw 1987",
    ),
    Index(
        name="calinski_harabasz",
        family="centroid",
        direction="higher",
        rule=ChoiceRule.MAX,
        measures="Variance between clusters over variance within them.",
        misleads="On categories it nearly always picks 2.",
        source="Caliński and Harabasz 1974",
    ),
    Index(
        name="davies_bouldin",
        family="centroid",
        direction="lower",
        rule=ChoiceRule.MIN,
        measures="Each cluster's spread against its distance to the most similar cluster.",
        misleads="Tiny clusters have no spread and look good.",
        source="Davies and Bouldin 1979",
        departs="Null, not 0, when two centroids coincide.",
    ),
    Index(
        name="sse",
        family="centroid",
        direction="lower",
        rule=ChoiceRule.ELBOW,
        measures="The sum of squared distances to the centroids.",
        misleads="It always falls with k, and has an elbow even on noise.",
        source="Thorndike 1953",
    ),
    Index(
        name="dunn",
        family="pairwise",
        direction="higher",
        rule=ChoiceRule.MAX,
        measures="The closest pair between clusters over the largest diameter.",
        misleads=_ONE_ROW_DECIDES,
        source="Dunn 1974",
    ),
    Index(
        name="dunn_centroid",
        family="pairwise",
        direction="higher",
        rule=ChoiceRule.MAX,
        measures="The closest pair of centroids over the largest Euclidean diameter.",
        misleads=_ONE_ROW_DECIDES,
        source=_LUNA_ROMERA,
    ),
    Index(
        name="max_diameter",
        family="pairwise",
        direction="lower",
        rule=ChoiceRule.ELBOW,
        measures="The largest distance within a cluster.",
        misleads=_ONE_ROW_DECIDES,
        source=_LUNA_ROMERA,
    ),
    Index(
        name="within_distance",
        family="pairwise",
        direction="lower",
        rule=ChoiceRule.ELBOW,
        measures="The mean distance over pairs in the same cluster.",
        misleads="It falls with k.",
        source=_LUNA_ROMERA,
    ),
    Index(
        name="between_distance",
        family="pairwise",
        direction="higher",
        rule=ChoiceRule.ELBOW,
        measures="The mean distance over pairs in different clusters.",
        misleads="A few far rows raise it.",
        source=_LUNA_ROMERA,
    ),
    Index(
        name="bd_silhouette",
        family="centroid",
        direction="higher",
        rule=ChoiceRule.PLATEAU,
        measures="The centroids' spread against the rows' distance to their centroid.",
        misleads="It rises with k, so only its plateau means anything.",
        source=_LUNA_ROMERA,
        departs="The paper takes the first maximum, which noise can move.",
    ),
    Index(
        name="bd_dunn",
        family="centroid",
        direction="higher",
        rule=ChoiceRule.KNEE,
        measures="The least distance from a centroid to their mean, over the largest cluster radius.",
        misleads="A cluster in the middle of the others takes it to 0.",
        source=_LUNA_ROMERA,
        departs="The paper takes the first maximum, which noise can move.",
    ),
    Index(
        name="bd_silhouette_squared",
        family="centroid",
        direction="higher",
        rule=ChoiceRule.PLATEAU,
        measures="`bd_silhouette` on squared distances between pairs of centroids.",
        misleads="It nears 1 quickly.",
        source=_LUNA_ROMERA,
        departs="Follows the authors' program, not their text.",
    ),
    Index(
        name="bd_dunn_squared",
        family="centroid",
        direction="higher",
        rule=ChoiceRule.MAX,
        measures="`bd_dunn` on squared distances between pairs of centroids.",
        misleads=_ONE_ROW_DECIDES,
        source=_LUNA_ROMERA,
        departs="Follows the authors' program, not their text.",
    ),
    Index(
        name="sledge",
        family="categorical",
        direction="higher",
        rule=ChoiceRule.MAX,
        measures="The support, length, exclusivity and contrast of each cluster's descriptors.",
        misleads="One stray row gives a cluster a descriptor, so noise erases exclusivity.",
        source=_SLEDGEHAMMER,
        options=Sledge,
    ),
    Index(
        name="sledgeh",
        family="categorical",
        direction="higher",
        rule=ChoiceRule.MAX,
        measures="`sledge` with its four parts weighted.",
        misleads="As `sledge`; it is weak where classes overlap.",
        source=_SLEDGEHAMMER,
        options=Sledge,
    ),
    Index(
        name="cubage",
        family="categorical",
        direction="higher",
        rule=ChoiceRule.MAX,
        measures="The entropy that each cluster explains, over the entropy left within clusters.",
        misleads="It leans to few clusters.",
        source="Gao and Yang 2018",
        departs="Follows the SLEDgeHammer paper's tables, not its equation 19, which picks the largest k.",
    ),
    Index(
        name="cdr",
        family="pairwise",
        direction="lower",
        rule=ChoiceRule.LEAST_RATIO,
        measures="How unevenly rows are spaced within clusters.",
        misleads="It falls with k, and is 0 for any partition of a regular grid.",
        source="Rojas-Thomas and Santos 2021",
        departs="Spacing is to the nearest non-identical row, as in the SLEDgeHammer paper's program.",
    ),
    Index(
        name="consensus",
        family="agreement",
        direction="higher",
        rule=ChoiceRule.MAX,
        measures="The mean ARI between the algorithms' partitions at one k.",
        misleads="Similar algorithms agree even on noise.",
        source="Vinh and Epps 2009",
        departs="A mean over pairs, not a sum.",
        needs="algorithms",
    ),
    Index(
        name="fpc",
        family="membership",
        direction="higher",
        rule=ChoiceRule.MAX_NORMALISED,
        measures="The mean squared membership, from 1/k to 1.",
        misleads="It drifts with k and with the fuzzifier.",
        source="Bezdek 1981",
        needs="memberships",
    ),
    Index(
        name="partition_entropy",
        family="membership",
        direction="lower",
        rule=ChoiceRule.MIN_PER_LOG_K,
        measures="The mean entropy of the memberships, from 0 to log k.",
        misleads="It drifts with k and with the fuzzifier.",
        source="Bezdek 1981",
        needs="memberships",
    ),
    Index(
        name="bic",
        family="membership",
        direction="lower",
        rule=ChoiceRule.MIN,
        measures="The mixture's misfit plus a charge for its parameters.",
        misleads="It spends extra clusters on skew and correlation.",
        source="Schwarz 1978",
        needs="likelihood",
    ),
    Index(
        name="icl",
        family="membership",
        direction="lower",
        rule=ChoiceRule.MIN,
        measures="`bic` plus twice the entropy of the memberships.",
        misleads="It merges real groups that overlap.",
        source="Biernacki, Celeux and Govaert 2000",
        needs="likelihood",
    ),
    Index(
        name="ari",
        family="external",
        direction="higher",
        rule=ChoiceRule.NEVER,
        measures="Agreement with `truth` on pairs of rows: 0 by chance, 1 at best.",
        misleads=_CLASSES_ARE_NOT_CLUSTERS,
        source="Hubert and Arabie 1985",
        needs="truth",
    ),
    Index(
        name="nmi",
        family="external",
        direction="higher",
        rule=ChoiceRule.NEVER,
        measures="Information shared with `truth`, over the mean of the two entropies.",
        misleads="It rises with k by chance alone.",
        source="Strehl and Ghosh 2002",
        needs="truth",
    ),
    Index(
        name="ami",
        family="external",
        direction="higher",
        rule=ChoiceRule.NEVER,
        measures="`nmi` corrected for chance.",
        misleads=_CLASSES_ARE_NOT_CLUSTERS,
        source="Vinh, Epps and Bailey 2010",
        needs="truth",
    ),
    Index(
        name="purity",
        family="external",
        direction="higher",
        rule=ChoiceRule.NEVER,
        measures="The share of rows in their cluster's commonest class.",
        misleads="It is 1 when every row is alone.",
        source="Zhao and Karypis 2001",
        needs="truth",
    ),
    Index(
        name="variation_of_information",
        family="external",
        direction="lower",
        rule=ChoiceRule.NEVER,
        measures="The information, in nats, that the partition and `truth` do not share.",
        misleads="Its range grows with k.",
        source="Meilă 2007",
        needs="truth",
    ),
]
INDICES = {index.name: index for index in _ENTRIES}
