"""The registry of algorithms. The spec named `x` is fitted by `rowkin.algorithms.x.fit`."""

from typing import Annotated, Literal, get_args

from pydantic import Field

from rowkin.specs.algorithm import About, AlgorithmSpec, Starts
from rowkin.specs.pretopomd import PretopoMD
from rowkin.specs.rock import QRock, Rock


class KMeans(AlgorithmSpec):
    """Lloyd's algorithm from k-means++ starts, on scaled numbers and one-hot categories."""

    about = About(
        suits="Numeric tables with round groups of similar spread.", source="Lloyd 1982; Arthur and Vassilvitskii 2007"
    )
    name: Literal["kmeans"] = "kmeans"
    starts: Starts = 10


class KModes(AlgorithmSpec):
    """Counts mismatches to each cluster's commonest values. Numbers are binned."""

    about = About(suits="Categorical tables.", source="Huang 1998; He, Xu, Deng and Dong 2005", takes_baskets=False)
    name: Literal["kmodes"] = "kmodes"
    centre: Literal["mode", "histogram"] = Field(
        default="mode", description="`histogram` is k-histograms: a value costs 1 minus its share of the cluster."
    )
    starts: Starts = 10


class KPrototypes(AlgorithmSpec):
    """Squared distance on scaled numbers plus gamma for each mismatched category."""

    about = About(suits="Mixed tables, and tables of one kind.", source="Huang 1998", takes_baskets=False)
    name: Literal["kprototypes"] = "kprototypes"
    gamma: float | None = Field(
        default=None,
        gt=0,
        description="The cost of a mismatch. By default, half the mean standard deviation of the scaled numbers.",
    )
    starts: Starts = 10


class Hierarchical(AlgorithmSpec):
    """One agglomerative tree, cut by merge order for every k."""

    about = About(suits="Any table, where nested groups matter.", source="Ward 1963; Lance and Williams 1967")
    name: Literal["hierarchical"] = "hierarchical"
    linkage: Literal["ward", "average", "complete", "single"] = Field(
        default="ward", description="Ward works in Euclidean space; the others use the job's distance."
    )
    sample_rows: int = Field(
        default=10_000, ge=2, le=30_000, description="With more rows than this, the tree is built on a sample."
    )


class Genie(AlgorithmSpec):
    """Single linkage in which the smallest cluster must merge next whenever the sizes grow too unequal."""

    about = About(suits="Groups of any shape and of comparable size.", source="Gagolewski, Bartoszuk and Cena 2016")
    name: Literal["genie"] = "genie"
    gini_threshold: float = Field(
        default=0.3,
        ge=0,
        le=1,
        description="The Gini index of the clusters' sizes above which the smallest must merge. 1 is single linkage.",
    )
    sample_rows: int = Field(
        default=10_000, ge=2, le=30_000, description="With more rows than this, the tree is built on a sample."
    )


class Spectral(AlgorithmSpec):
    """Cuts the graph of nearest neighbours where few edges cross, by the eigenvectors of its normalised Laplacian."""

    about = About(
        suits="Groups of any shape, even if they touch.", source="Shi and Malik 2000; Damle, Minden and Ying 2019"
    )
    name: Literal["spectral"] = "spectral"
    neighbours: int = Field(default=10, ge=1, le=200, description="How many of the nearest rows each row is joined to.")
    sample_rows: int = Field(
        default=10_000, ge=2, le=30_000, description="With more rows than this, the graph is built on a sample."
    )


class FuzzyCMeans(AlgorithmSpec):
    """Gives every row a share in every cluster."""

    about = About(suits="Numeric tables whose groups overlap.", source="Bezdek 1981")
    name: Literal["fuzzy_cmeans"] = "fuzzy_cmeans"
    m: float | None = Field(
        default=None, gt=1, le=10, description="The fuzzifier. By default 2, or less where 2 would merge the centres."
    )


class Mixture(AlgorithmSpec):
    """EM over Gaussian numbers and multinomial categories, with gaps marginalised: latent classes on categories."""

    about = About(suits="Any table; groups of unequal size and shape; many gaps.", source="McLachlan and Peel 2000")
    name: Literal["mixture"] = "mixture"
    covariance: Literal["diagonal", "shared", "shared_diagonal", "full"] = Field(
        default="diagonal",
        description="`shared` is one full matrix for all clusters, and `shared_diagonal` one diagonal.",
    )
    starts: Starts = 4
    tolerance: float = Field(
        default=1e-5, gt=0, le=1, description="EM stops when a round adds less than this to the log-likelihood per row."
    )


class Kamila(AlgorithmSpec):
    """Weighs numbers against categories by likelihood, with no weight to choose."""

    about = About(
        suits="Mixed tables with round groups.", source="Foss, Markatou, Ray and Heching 2016", takes_baskets=False
    )
    name: Literal["kamila"] = "kamila"
    smoothing: float = Field(
        default=0.025,
        gt=0,
        lt=0.5,
        description="The share of each level's count that is moved to the others, so that none has probability 0.",
    )
    starts: Starts = 4


class ModhaSpangler(AlgorithmSpec):
    """k-means on squared distance for numbers and cosine distance for categories, with their balance searched."""

    about = About(suits="Mixed tables.", source="Modha and Spangler 2003", takes_baskets=False)
    name: Literal["modha_spangler"] = "modha_spangler"
    alpha: float | None = Field(
        default=None, gt=0, lt=1, description="The categories' weight. By default 0.1 to 0.9 are tried."
    )
    starts: Starts = 4


class ClustMD(AlgorithmSpec):
    """A diagonal Gaussian mixture in which ordinal and nominal columns come from latent numbers."""

    about = About(suits="Mixed tables with ordinal columns.", source="McParland and Gormley 2016", takes_baskets=False)
    name: Literal["clustmd"] = "clustmd"
    starts: Starts = 4


class Density(AlgorithmSpec):
    """The parameters of the algorithms that run HDBSCAN."""

    min_cluster_size: int | None = Field(
        default=None,
        ge=2,
        le=10_000,
        description="The fewest rows in a cluster. By default 3%, 10%, 1% and 20% of the rows are tried.",
    )
    min_samples: int | None = Field(
        default=None,
        ge=1,
        le=1000,
        description="How many neighbours make a row dense. By default up to 15, and then 3 if a k is not found.",
    )
    sample_rows: int = Field(
        default=4000, ge=2, le=10_000, description="With more rows than this, a sample is clustered."
    )


class Hdbscan(Density):
    """The most persistent dense regions; the other rows are outliers."""

    about = About(suits="Groups of any shape amid noise.", source="Campello, Moulavi and Sander 2013", finds_k=True)
    name: Literal["hdbscan"] = "hdbscan"


class DenseClus(Density):
    """HDBSCAN on a joint UMAP of the numbers and the categories."""

    about = About(
        suits="Mixed tables with groups of any shape.", source="The DenseClus package", finds_k=True, needs_extra=True
    )
    name: Literal["denseclus"] = "denseclus"


class Cnak(AlgorithmSpec):
    """k-means on many samples; the k whose centroids move least is marked as chosen."""

    about = About(suits="Numeric tables with round groups.", source="Saha and Mukherjee 2021", finds_k=True)
    name: Literal["cnak"] = "cnak"


AnyAlgorithm = (
    KMeans | KModes | KPrototypes | Hierarchical | Genie | Spectral | FuzzyCMeans | Mixture | Rock | QRock
    | PretopoMD | Kamila | ModhaSpangler | ClustMD | Hdbscan | DenseClus | Cnak
)  # fmt: skip
Algorithm = Annotated[AnyAlgorithm, Field(discriminator="name")]
ALGORITHMS: dict[str, type[AlgorithmSpec]] = {
    spec.model_fields["name"].default: spec for spec in get_args(AnyAlgorithm)
}
