"""What a job answers with. The service returns these records as they are."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

OUTLIER = -1
"""The label of a row that was used, and is in no cluster."""
DROPPED = -2
"""The label of a row that was left out for a gap. The API gives it as null."""


def omitted_if_none(description: str) -> Any:
    return Field(default=None, description=description, exclude_if=lambda value: value is None)


class Record(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)


class Score(Record):
    value: float | None = Field(description="Null where the index is undefined or infinite.")
    exact: bool = Field(default=True, description="False when the value comes from a sample.")
    reason: str | None = omitted_if_none("Why the value is null.")
    perfect: bool | None = omitted_if_none("The value is infinite because the clusters are perfect; it ranks first.")
    sample_rows: int | None = omitted_if_none("Rows in the sample.")
    standard_error: float | None = omitted_if_none("Of a sampled mean.")


class Preview(Record):
    """A candidate as it is fitted, before it has scores or an id."""

    algorithm: str = Field(description="`given` for a partition that a `validate` job read from a column.")
    variant: str = Field(description="The algorithm with the parameters that were set, or the label column.")
    k: int = Field(description="The number of clusters found.")
    sizes: list[int] = Field(description="Rows in each cluster, largest first.")
    outliers: int


class Candidate(Preview):
    weighted_sizes: list[float] | None = omitted_if_none(
        "With `row_weights`, each cluster's summed weights, in the order of `sizes`."
    )
    weighted_outliers: float | None = omitted_if_none("With `row_weights`, the outliers' summed weights.")
    clustering_id: str
    scores: dict[str, Score]
    details: dict[str, Any] = Field(description="What the algorithm chose and reached, such as its cost.")


class Skipped(Record):
    algorithm: str
    variant: str
    k: int | None
    reason: str


class Choice(Record):
    """What one index picks among one algorithm's candidates or, in a default sweep, among them all."""

    index: str
    algorithm: str
    variant: str
    k: int
    clustering_id: str


class ClusterStability(Record):
    cluster: int
    jaccard: float = Field(description="Its mean best match in a resample. Above 0.85 is stable; below 0.6, doubtful.")
    dissolved: float = Field(description="The share of resamples in which the best match was below 0.5.")


class Stability(Record):
    resamples: int
    sample_rows: int
    clusters: list[ClusterStability]


class RunnerUp(Record):
    view: str = Field(description="`coarser` or `finer`.")
    clustering_id: str
    algorithm: str
    k: int


class Best(Record):
    """A sweep's best candidate. In a table with no groups, it is the best way to cut the one cloud."""

    clustering_id: str
    algorithm: str
    k: int


class Evidence(Record):
    """What speaks for one number of clusters."""

    k: int
    support: float = Field(description="The share of the chooser's belief that falls on partitions with this k.")
    algorithm: str = Field(description="What made the best partition with this k.")
    clustering_id: str | None = Field(default=None, description="A candidate with this k, if there is one.")


class Recommendation(Record):
    clustering_id: str
    algorithm: str
    k: int
    confidence: Literal["high", "medium", "low"]
    expected_ari: float | None = Field(
        default=None,
        description=(
            "The ARI to expect against the classes that an expert would give, calibrated on held-out tables. "
            "Null where `select_by` is an index, or the table may have more groups than the largest k tried."
        ),
    )
    reasons: list[str]
    runners_up: list[RunnerUp]
    stability: Stability


class ShareDrift(Record):
    cluster: int
    before: float
    after: float


class ColumnDrift(Record):
    column: str
    psi: float = Field(description="Less what chance would give with so many rows and levels.")
    raw_psi: float | None = omitted_if_none("With nothing taken off.")


class Drift(Record):
    """By the population stability index: below 0.1 is usually read as steady, and above 0.25 as a real shift."""

    shares: list[ShareDrift]
    psi: float = Field(description="Of the clusters' shares, less what chance would give with so many rows.")
    raw_psi: float | None = omitted_if_none("With nothing taken off.")
    columns: list[ColumnDrift] = Field(description="The most shifted first.")
    novel_rows: int
    unseen_rows: int
    no_evidence_rows: int | None = omitted_if_none("Those with no value that the model can use.")


class MethodRecord(Record):
    method: str = Field(description="An index, `recommendation` or `always 2`.")
    hit_rate: float
    mean_relative_error: float
    deviation: float


class Comparison(Record):
    method: str
    against: str
    p: float | None = Field(description="Two-sided and uncorrected; null where the errors are identical.")


class StudyTable(Record):
    name: str
    k: int
    chosen: dict[str, list[int]] = Field(description="Each method's k under each algorithm. No structure counts as 1.")


class TunedWeights(Record):
    weights: list[float] = Field(description="For the `weights` option of `sledgeh` in later jobs.")
    accuracy: float = Field(description="On the tables that they were tuned on.")
    default_accuracy: float


class StudyReport(Record):
    methods: list[MethodRecord] = Field(description="The least error first.")
    friedman_p: float | None
    wilcoxon: list[Comparison] = Field(description="Each method against the best, and against the baseline.")
    tables: list[StudyTable]
    sledgeh: TunedWeights | None


class FeatureUse(Record):
    """How the job read the table."""

    columns: dict[str, str] = Field(description="Each feature and the kind it was used as.")
    left_out: dict[str, str] = Field(default={}, description="Each other column, and why it is no feature.")
    rows: int = Field(description="Rows used, after any were dropped for gaps.")
    distance: str
    scale: str | None = omitted_if_none("Absent for an `assign` job, whose rows are scaled as the fit's were.")


class Exploration(Record):
    hopkins: float = Field(
        description="Near 0.5 for evenly spread rows, near 1 for clumps. Skew and correlation raise it too."
    )
    famd_inertia: list[float] = Field(description="The share of the inertia in each FAMD component, up to 50.")
    ivat_image: str = Field(description="A PNG as a data URL. Dark squares on the diagonal are groups.")
    ivat_rows: list[int] = Field(description="The dataset row of each line of the image.")
    embedding: list[tuple[int, float, float]] = Field(description="Row, x and y, for up to 2,000 rows.")


class Result(Record):
    structure: Literal["strong", "weak", "none"] | None = Field(default=None, description="Set by sweeps.")
    best: Best | None = Field(default=None, description="Set by sweeps that have a candidate, whatever the structure.")
    recommended: Recommendation | None = Field(
        default=None, description="The same clustering as `best`, with its reasons. Null if the structure is `none`."
    )
    reasons: list[str] | None = omitted_if_none("Why nothing is recommended.")
    evidence: list[Evidence] = Field(
        default=[], description="For each k that was tried, rising. Empty where `select_by` is an index."
    )
    choices: list[Choice] = []
    candidates: list[Candidate] = []
    skipped: list[Skipped] = []
    features: FeatureUse | None = None
    notes: list[str] = Field(default=[], description="What was decided on the way: gaps, bins, samples.")
    exploration: Exploration | None = omitted_if_none("From an `explore` job.")
    stability: Stability | None = omitted_if_none("From a `stability` job.")
    drift: Drift | None = omitted_if_none("From an `assign` job.")
    study: StudyReport | None = omitted_if_none("From a `study` job.")
    dataset_id: str | None = omitted_if_none("From a `generate` job.")


class Descriptor(Record):
    """One thing that is true of a cluster: a value's share, or a column's centre and spread."""

    column: str
    kind: Literal["ordinal", "cyclic", "location", "vector"] | None = omitted_if_none(
        "Unless it is a value or a number."
    )
    value: str | None = omitted_if_none("The category or item, or `1` for a 0/1 flag.")
    unit: Literal["days", "hours"] | None = omitted_if_none("A date counts days since 1970, and a time of day hours.")
    strength: float = Field(description="Correlation with being in the cluster, from -1 to 1.")
    support: float | None = omitted_if_none("The share of the cluster's rows that have the value.")
    lift: float | None = omitted_if_none("Support over the value's share of the whole table.")
    mean: float | None = omitted_if_none("In the column's own units.")
    deviation: float | None = omitted_if_none("Population standard deviation, in the column's own units.")
    overall_mean: float | None = omitted_if_none("The whole table's mean.")
    effect: float | None = omitted_if_none("Against the other clusters: Cohen's d for a number, h for a category.")
    side: Literal["higher", "lower"] | None = omitted_if_none("Of an ordinal, beside the other clusters.")
    level: str | None = omitted_if_none("`support` counts the rows at this level of an ordinal or beyond, on `side`.")
    is_last_level: bool | None = omitted_if_none("No level lies beyond it.")
    period: float | None = omitted_if_none("Of a cycle, around which `mean` and `deviation` are taken.")
    latitude: float | None = omitted_if_none("Of a location's centre.")
    longitude: float | None = omitted_if_none("Of a location's centre.")
    radius_km: float | None = omitted_if_none("The rows' root mean square distance from that centre.")
    similarity: float | None = omitted_if_none("The mean cosine of the cluster's vectors with their centre.")
    typical_rows: list[int] | None = omitted_if_none("The dataset rows whose vectors are nearest to that centre.")
    captions: list[str] | None = omitted_if_none("The start of each such row's text, if the table has any.")


class Cluster(Record):
    cluster: int
    name: str
    size: int
    weighted_size: float | None = omitted_if_none("With `row_weights`, the summed weights of its rows.")
    scores: dict[str, float] = Field(description="Indices that have a value for each cluster.")
    descriptors: list[Descriptor] = Field(description="The most telling first.")


class Assignment(Record):
    cluster: int | None = Field(description="-1 for an outlier; null for a row that `missing: drop` leaves out.")
    distance: float | None = omitted_if_none("To the cluster's centre or nearest member, as the method measures it.")
    probability: float | None = omitted_if_none("The row's membership of the cluster.")
    novel: bool = Field(description="The row lies well beyond those of the fit, or there is no evidence where it lies.")
    no_evidence: bool = Field(
        description="The row has no value that the model can use, so its cluster is a default and no finding."
    )
    unseen: list[str] = Field(description="Columns whose value the fit never saw. They count as gaps.")


class Condition(Record):
    column: str
    test: Literal["is", "has", "<=", ">", "between", "within", "like"]
    values: list[str] | None = omitted_if_none("Any of these.")
    bound: float | None = omitted_if_none(
        "In the column's own units; kilometres for `within`, and a cosine for `like`."
    )
    unit: Literal["days", "hours"] | None = omitted_if_none("A date counts days since 1970, and a time of day hours.")
    start: float | None = omitted_if_none("For `between`: from here a cycle runs forwards to `end`, both included.")
    end: float | None = omitted_if_none("For `between`.")
    centre: tuple[float, float] | None = omitted_if_none("For `within`: a latitude and a longitude.")
    row: int | None = omitted_if_none("For `like`: the dataset row with whose vector the cosine is above `bound`.")


class ShortRule(Record):
    text: str
    conditions: list[Condition]
    precision: float = Field(description="The share of the rows that meet the rule which are in the cluster.")
    recall: float = Field(description="The share of the cluster that meets the rule.")


class Combination(Record):
    values: list[tuple[str, str]] = Field(description="Two or three columns, each with a value or a range.")
    support: float
    lift: float


class TypicalRow(Record):
    row: int
    values: dict[str, Any]


class ClusterExplanation(Record):
    cluster: int
    rule: ShortRule
    combinations: list[Combination]
    typical_rows: list[TypicalRow] = Field(description="The fullest rows nearest the cluster's centre.")


class Importance(Record):
    column: str
    importance: float = Field(description="The share of the column's variance that lies between clusters.")


class Explanation(Record):
    exact: bool = Field(description="False when the figures come from a sample.")
    sample_rows: int
    importance: list[Importance]
    clusters: list[ClusterExplanation] = Field(description="Up to 100.")


class Dendrogram(Record):
    kind: Literal["dendrogram"] = "dendrogram"
    rows: list[int] = Field(description="A dataset row for each leaf.")
    sizes: list[int] = Field(description="The identical rows that each leaf stands for.")
    merges: list[tuple[int, int, float, int]] = Field(
        description="Left node, right node, height and size, in merge order. Merge i makes node `len(rows) + i`."
    )
    height: str = Field(description="What the heights measure.")


class NestedSet(Record):
    id: int
    parent: int | None = Field(description="The smallest larger set that attracts it.")
    size: float = Field(description="Rows, or their weight.")
    descriptors: list[Descriptor]
    rows: list[int] | None = omitted_if_none("Its dataset rows, if `members` was asked for.")


class QuasiHierarchy(Record):
    kind: Literal["quasi_hierarchy"] = "quasi_hierarchy"
    sets: list[NestedSet] = Field(description="Largest first.")
    total: int = Field(description="Sets before `limit` was applied.")


Hierarchy = Dendrogram | QuasiHierarchy


class Pull(Record):
    network: str
    weight: float = Field(description="From the row to the rest of its cluster; for an outlier, to all clusters.")
    threshold: float
    holds: bool


class RuleTrace(Record):
    """Why PretopoMD put a row where it is."""

    how: Literal["rule", "seed", "strongest_pull", "vote", "outlier"] = Field(
        description="`strongest_pull` placed a leftover; `vote` placed a row outside the fitted sample."
    )
    clauses_held: list[str]
    networks: list[Pull]


class RowExplanation(Assignment):
    rule: RuleTrace | None = omitted_if_none("For pretopomd.")
