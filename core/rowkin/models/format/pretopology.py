"""PretopoMD's space, with the model and the quasi-hierarchy that rest on it."""

from typing import Annotated, Literal, Self

from pydantic import Field

from rowkin.features.encoder import Encoder
from rowkin.models.format.arrays import ArrayName, FormatRecord, NotNegative, require
from rowkin.models.format.encoders import EncoderPlace, Reader, Writer
from rowkin.models.format.rows import DistanceRecord, ExemplarsRecord, RowsRecord
from rowkin.models.pretopology.model import PretopologyModel
from rowkin.models.pretopology.nested import NestedSets
from rowkin.models.pretopology.networks import ColumnComparison, Prenetwork
from rowkin.models.pretopology.space import Pretopology

MOST_NETWORKS = 16
MOST_NEIGHBOURS = 500


class NetworkRecord(FormatRecord):
    name: str
    columns: list[str] = Field(min_length=1)
    distance: DistanceRecord
    threshold: NotNegative
    radius: NotNegative | None
    neighbours: Annotated[int, Field(ge=1, le=MOST_NEIGHBOURS)] | None

    @classmethod
    def of(cls, network: Prenetwork, writer: Writer) -> Self:
        return cls(
            name=network.name,
            columns=network.comparison.columns,
            distance=DistanceRecord.of(network.comparison.metric, writer),
            threshold=network.threshold,
            radius=network.radius,
            neighbours=network.neighbours,
        )

    def load(self, reader: Reader, encoder: Encoder) -> Prenetwork:
        require(set(self.columns) <= set(encoder.names), "a network compares a column that is no feature")
        require((self.radius is None) != (self.neighbours is None), "a network needs a radius or neighbours")
        metric = self.distance.load(reader, encoder.select(self.columns))
        return Prenetwork(
            ColumnComparison(self.name, self.columns, metric), self.threshold, self.radius, self.neighbours
        )


class SpaceRecord(FormatRecord):
    rows: RowsRecord
    networks: list[NetworkRecord] = Field(min_length=1, max_length=MOST_NETWORKS)
    clauses: list[Annotated[list[int], Field(min_length=1)]] = Field(min_length=1)
    seed_size: int = Field(ge=1)
    walk_seed: Annotated[int, Field(ge=0)] | None
    attraction: float = Field(gt=0, le=1)

    @classmethod
    def of(cls, space: Pretopology, writer: Writer) -> Self:
        places = range(len(space.networks))
        return cls(
            rows=RowsRecord.of(space.features, writer),
            networks=[NetworkRecord.of(network, writer) for network in space.networks],
            clauses=[[place for place in places if mask >> place & 1] for mask in space.clauses],
            seed_size=space.seed_size,
            walk_seed=space.walk_seed,
            attraction=space.attraction,
        )

    def load(self, reader: Reader, encoder: Encoder) -> Pretopology:
        # A space keeps its graphs with its rows, and they should go when it does.
        features = self.rows.load(reader, encoder).without_caches()
        networks = [network.load(reader, encoder) for network in self.networks]
        named = {place for clause in self.clauses for place in clause}
        require(named <= set(range(len(networks))), "a clause names a network that is not there")
        masks = [sum(1 << place for place in set(clause)) for clause in self.clauses]
        return Pretopology(features, networks, masks, self.seed_size, self.walk_seed, self.attraction)


class PretopologyRecord(FormatRecord):
    kind: Literal["pretopology"] = "pretopology"
    exemplars: ExemplarsRecord
    labels: ArrayName
    space: SpaceRecord
    closure_labels: ArrayName

    @classmethod
    def of(cls, model: PretopologyModel, writer: Writer) -> Self:
        return cls(
            exemplars=ExemplarsRecord.of(model.exemplars, writer),
            labels=writer.array(model.labels),
            space=SpaceRecord.of(model.space, writer),
            closure_labels=writer.array(model.closure_labels),
        )

    def load(self, reader: Reader, encoder: Encoder) -> PretopologyModel:
        exemplars = self.exemplars.load(reader, encoder)
        space = self.space.load(reader, encoder)
        rows = len(exemplars.features)
        require(len(space.features) == rows, "a space's rows are not its model's")
        labels = reader.labels(self.labels, rows)
        return PretopologyModel(exemplars, labels, space, reader.labels(self.closure_labels, rows))


class QuasiHierarchyRecord(FormatRecord):
    kind: Literal["quasi_hierarchy"] = "quasi_hierarchy"
    space_encoder: EncoderPlace
    space: SpaceRecord
    rows: RowsRecord
    dataset_rows: ArrayName
    places: ArrayName

    @classmethod
    def of(cls, sets: NestedSets, writer: Writer) -> Self:
        return cls(
            space_encoder=writer.encoder(sets.space.features.encoder),
            space=SpaceRecord.of(sets.space, writer),
            rows=RowsRecord.of(sets.described, writer),
            dataset_rows=writer.array(sets.rows),
            places=writer.array(sets.merged_into),
        )

    def load(self, reader: Reader, encoder: Encoder) -> NestedSets:
        space = self.space.load(reader, reader.encoder(self.space_encoder))
        described = self.rows.load(reader, encoder)
        require(len(described) == len(space.features), "a quasi-hierarchy's rows are not its space's")
        dataset_rows = reader.dataset_rows(self.dataset_rows, None)
        places = reader.integers(self.places, dataset_rows.shape, below=len(described))
        return NestedSets(space, described, dataset_rows, places)
