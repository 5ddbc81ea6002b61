"""DenseClus: UMAP of the numbers and of the categories, combined, and then HDBSCAN."""

from rowkin.algorithms import hdbscan
from rowkin.algorithms.base import Context, Fits
from rowkin.algorithms.embeddings import joint_umap
from rowkin.models.embedding import Embedding
from rowkin.specs.algorithms import DenseClus

DEFAULT_COMPONENTS = 5


def fit(spec: DenseClus, context: Context, ks: list[int]) -> Fits:
    sample = context.sample.thinned(spec.sample_rows)
    context.note_sampling(spec.name, sample)
    components = DEFAULT_COMPONENTS if spec.components is None else spec.components
    view = Embedding.of(sample.features, joint_umap(sample.features, components, context.seed))
    return context.through(view, lambda embedded: hdbscan.fit(spec, embedded, ks))
