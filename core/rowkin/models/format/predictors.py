"""A predictor, with each kind of model and hierarchy that it can hold."""

from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, JsonValue

from rowkin.features.encoder import Encoder
from rowkin.features.famd import Famd
from rowkin.models.base import Viewed
from rowkin.models.centres import Centres
from rowkin.models.dummies import Dummies
from rowkin.models.embedding import Embedding
from rowkin.models.exemplars import Vote
from rowkin.models.format.arrays import MOST_CLUSTERS, MOST_ROWS, ArrayName, FormatRecord, NotNegative, require
from rowkin.models.format.encoders import EncoderPlace, Reader, Writer
from rowkin.models.format.parametric import CentresRecord, MixtureRecord, RadialRecord
from rowkin.models.format.pretopology import PretopologyRecord, QuasiHierarchyRecord
from rowkin.models.format.rows import DistanceRecord, FamdRecord, RowsRecord
from rowkin.models.format.views import DummiesRecord, EmbeddingRecord, OutlierGuardRecord, PreparationRecord
from rowkin.models.format.voting import NeighbourhoodRecord, VoteRecord
from rowkin.models.fuzzy import FuzzyCentres
from rowkin.models.merges import Merges
from rowkin.models.mixture import MixtureModel
from rowkin.models.neighbourhood import Neighbourhood
from rowkin.models.predictor import AssignedRows, Predictor
from rowkin.models.preparation import OutlierGuard, Preparation
from rowkin.models.pretopology.model import PretopologyModel
from rowkin.models.pretopology.nested import NestedSets
from rowkin.models.radial import RadialModel
from rowkin.models.reference import ReferenceSample
from rowkin.results import OUTLIER

ByKind = Field(discriminator="kind")


class ViewedRecord(FormatRecord):
    kind: Literal["viewed"] = "viewed"
    view: Annotated[FamdRecord | EmbeddingRecord | PreparationRecord | OutlierGuardRecord | DummiesRecord, ByKind]
    model: ModelRecord

    @classmethod
    def of(cls, viewed: Viewed, writer: Writer) -> Self:
        return cls(view=_record_of(viewed.view, writer), model=_record_of(viewed.model, writer))

    def load(self, reader: Reader, encoder: Encoder) -> Viewed:
        view = self.view.load(reader, encoder)
        if isinstance(view, Embedding):
            encoder = view.coordinates.encoder
        elif not isinstance(view, OutlierGuard):
            encoder = view.encoder
        return Viewed(view, self.model.load(reader, encoder))


ModelRecord = Annotated[
    CentresRecord | MixtureRecord | RadialRecord | VoteRecord | NeighbourhoodRecord | PretopologyRecord | ViewedRecord,
    ByKind,
]


class DendrogramRecord(FormatRecord):
    kind: Literal["dendrogram"] = "dendrogram"
    dataset_rows: ArrayName
    leaf_sizes: ArrayName
    pairs: ArrayName
    heights: ArrayName
    height_measures: str

    @classmethod
    def of(cls, merges: Merges, writer: Writer) -> Self:
        return cls(
            dataset_rows=writer.array(merges.rows),
            leaf_sizes=writer.array(merges.sizes),
            pairs=writer.array(merges.pairs),
            heights=writer.array(merges.heights),
            height_measures=merges.height_measures,
        )

    def load(self, reader: Reader, encoder: Encoder) -> Merges:
        rows = reader.dataset_rows(self.dataset_rows, None)
        sizes = reader.integers(self.leaf_sizes, rows.shape, below=MOST_ROWS)
        pairs = reader.integers(self.pairs, (None, 2), below=len(rows))
        require(len(pairs) < len(rows), "a dendrogram has too many merges for its leaves")
        heights = reader.floats(self.heights, (len(pairs),))
        return Merges(pairs, heights, rows, sizes, self.height_measures)


class ReferenceRecord(FormatRecord):
    rows: RowsRecord
    dataset_rows: ArrayName
    is_whole: bool
    distance: DistanceRecord

    @classmethod
    def of(cls, reference: ReferenceSample, writer: Writer) -> Self:
        return cls(
            rows=RowsRecord.of(reference.features, writer),
            dataset_rows=writer.array(reference.rows),
            is_whole=reference.is_whole,
            distance=DistanceRecord.of(reference.metric, writer),
        )

    def load(self, reader: Reader, encoder: Encoder) -> ReferenceSample:
        features = self.rows.load(reader, encoder)
        dataset_rows = reader.dataset_rows(self.dataset_rows, len(features))
        return ReferenceSample(features, dataset_rows, self.is_whole, self.distance.load(reader, encoder))


class AssignedRecord(FormatRecord):
    sample: ReferenceRecord
    labels: ArrayName
    leaves: ArrayName | None

    @classmethod
    def of(cls, assigned: AssignedRows, writer: Writer) -> Self:
        return cls(
            sample=ReferenceRecord.of(assigned.sample, writer),
            labels=writer.array(assigned.labels),
            leaves=None if assigned.leaves is None else writer.array(assigned.leaves),
        )

    def load(self, reader: Reader, encoder: Encoder, hierarchy: Merges | NestedSets | None) -> AssignedRows:
        sample = self.sample.load(reader, encoder)
        labels = reader.labels(self.labels, len(sample.rows))
        require((self.leaves is None) == (hierarchy is None), "assigned rows have leaves only under a hierarchy")
        if self.leaves is None or hierarchy is None:
            return AssignedRows(sample, labels, None)
        count = len(hierarchy.rows) if isinstance(hierarchy, Merges) else len(hierarchy.described)
        return AssignedRows(sample, labels, reader.integers(self.leaves, labels.shape, below=count))


class PredictorRecord(FormatRecord):
    encoder: EncoderPlace
    model: ModelRecord
    numbering: ArrayName
    hierarchy: Annotated[DendrogramRecord | QuasiHierarchyRecord, ByKind] | None
    reference: ReferenceRecord
    reference_labels: ArrayName
    recipe: dict[str, JsonValue]
    weighted_sizes: list[tuple[int, NotNegative]]
    numbers_used: Annotated[int, Field(ge=0, le=MOST_CLUSTERS)]
    assigned: AssignedRecord | None

    @classmethod
    def of(cls, predictor: Predictor, writer: Writer) -> Self:
        return cls(
            encoder=writer.encoder(predictor.encoder),
            model=_record_of(predictor.model, writer),
            numbering=writer.array(predictor.numbering),
            hierarchy=_record_of(predictor.hierarchy, writer) if predictor.hierarchy else None,
            reference=ReferenceRecord.of(predictor.reference, writer),
            reference_labels=writer.array(predictor.reference_labels),
            recipe=predictor.recipe,
            weighted_sizes=list(predictor.weighted_sizes.items()),
            numbers_used=predictor.numbers_used,
            assigned=AssignedRecord.of(predictor.assigned, writer) if predictor.assigned else None,
        )

    def load(self, reader: Reader) -> Predictor:
        encoder = reader.encoder(self.encoder)
        model = self.model.load(reader, encoder)
        hierarchy = self.hierarchy.load(reader, encoder) if self.hierarchy else None
        reference = self.reference.load(reader, encoder)
        numbering = reader.labels(self.numbering, None)
        labels = reader.labels(self.reference_labels, len(reference.features))
        require(np.isin(labels, [OUTLIER, *numbering]).all(), "a reference row is in a cluster that is not there")
        sizes = dict(self.weighted_sizes)
        require(not sizes or sizes.keys() == {OUTLIER, *numbering.tolist()}, "the weighted sizes are of other clusters")
        assigned = self.assigned.load(reader, encoder, hierarchy) if self.assigned else None
        return Predictor(
            encoder, model, numbering, hierarchy, reference, labels, self.recipe, sizes, self.numbers_used, assigned
        )


RECORDS: dict[type, Any] = {
    Centres: CentresRecord,
    FuzzyCentres: CentresRecord,
    MixtureModel: MixtureRecord,
    RadialModel: RadialRecord,
    Vote: VoteRecord,
    Neighbourhood: NeighbourhoodRecord,
    PretopologyModel: PretopologyRecord,
    Viewed: ViewedRecord,
    Famd: FamdRecord,
    Embedding: EmbeddingRecord,
    Preparation: PreparationRecord,
    OutlierGuard: OutlierGuardRecord,
    Dummies: DummiesRecord,
    Merges: DendrogramRecord,
    NestedSets: QuasiHierarchyRecord,
}
"""The record of each class of model, view and hierarchy. A subclass needs its own entry, lest it lose what it adds."""


def _record_of(part: object, writer: Writer) -> Any:
    if type(part) not in RECORDS:
        raise TypeError(f"{type(part).__name__} cannot be stored until it has an entry in `RECORDS`.")
    return writer.once(part, lambda: RECORDS[type(part)].of(part, writer))
