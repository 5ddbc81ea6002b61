"""The views that a model can be fitted in, but for FAMD, which distances use too."""

from typing import Literal, Self

from rowkin.features.encoder import Encoder
from rowkin.models.dummies import Dummies
from rowkin.models.embedding import Embedding
from rowkin.models.format.arrays import LEAST_POSITIVE, ArrayName, FormatRecord, NotNegative, require
from rowkin.models.format.encoders import EncoderPlace, Reader, Writer
from rowkin.models.format.parametric import CentresRecord
from rowkin.models.format.rows import ExemplarsRecord, RowsRecord, coordinates_encoder
from rowkin.models.preparation import OutlierGuard, Preparation


class EmbeddingRecord(FormatRecord):
    kind: Literal["embedding"] = "embedding"
    encoder: EncoderPlace
    exemplars: ExemplarsRecord
    coordinates: RowsRecord

    @classmethod
    def of(cls, embedding: Embedding, writer: Writer) -> Self:
        return cls(
            encoder=writer.encoder(embedding.coordinates.encoder),
            exemplars=ExemplarsRecord.of(embedding.exemplars, writer),
            coordinates=RowsRecord.of(embedding.coordinates, writer),
        )

    def load(self, reader: Reader, encoder: Encoder) -> Embedding:
        exemplars = self.exemplars.load(reader, encoder)
        coordinates = self.coordinates.load(reader, coordinates_encoder(reader, self.encoder))
        require(len(coordinates) == len(exemplars.features), "an embedding's coordinates are not its rows'")
        return Embedding(exemplars, coordinates)


class PreparationRecord(FormatRecord):
    kind: Literal["preparation"] = "preparation"
    encoder: EncoderPlace
    as_categories: list[str]
    asinh_origins: ArrayName
    asinh_units: ArrayName
    merged_levels: dict[str, ArrayName]
    outlier_centres: CentresRecord | None
    outlier_distance: NotNegative

    @classmethod
    def of(cls, view: Preparation, writer: Writer) -> Self:
        return cls(
            encoder=writer.encoder(view.encoder),
            as_categories=view.as_categories,
            asinh_origins=writer.array(view.asinh_origins),
            asinh_units=writer.array(view.asinh_units),
            merged_levels={name: writer.array(codes) for name, codes in view.merged_levels.items()},
            outlier_centres=CentresRecord.of(view.outlier_centres, writer) if view.outlier_centres else None,
            outlier_distance=view.outlier_distance,
        )

    def load(self, reader: Reader, encoder: Encoder) -> Preparation:
        output = reader.encoder(self.encoder)
        chosen = encoder.select(output.names).binning(self.as_categories)
        require(_layout(chosen) == _layout(output), "a view's features are not among the model's")
        merged_levels = {}
        for before, after in zip(chosen.categories, output.categories, strict=True):
            if before.name in self.merged_levels and not before.basket:
                name = self.merged_levels[before.name]
                merged_levels[before.name] = reader.integers(name, (len(before.levels),), below=len(after.levels))
            else:
                require(len(before.levels) == len(after.levels), "a view's levels are not the model's")
        shape = (len(output.numbers),)
        origins = reader.floats(self.asinh_origins, shape)
        units = reader.floats(self.asinh_units, shape, least=LEAST_POSITIVE, gaps=True)
        centres = self.outlier_centres.load(reader, output) if self.outlier_centres else None
        return Preparation(output, self.as_categories, origins, units, merged_levels, centres, self.outlier_distance)


class OutlierGuardRecord(FormatRecord):
    kind: Literal["outlier_guard"] = "outlier_guard"
    preparation: PreparationRecord

    @classmethod
    def of(cls, guard: OutlierGuard, writer: Writer) -> Self:
        return cls(preparation=PreparationRecord.of(guard.preparation, writer))

    def load(self, reader: Reader, encoder: Encoder) -> OutlierGuard:
        return OutlierGuard(self.preparation.load(reader, encoder))


class DummiesRecord(FormatRecord):
    kind: Literal["dummies"] = "dummies"
    sets: list[list[tuple[str, Literal[0, 1]]]]

    @classmethod
    def of(cls, dummies: Dummies, writer: Writer) -> Self:
        return cls.model_validate({"sets": [list(columns.items()) for columns in dummies.sets]})

    def load(self, reader: Reader, encoder: Encoder) -> Dummies:
        names = [name for columns in self.sets for name, _ in columns]
        known = {category.name for category in encoder.binned.coded}
        require(all(self.sets) and len(known.intersection(names)) == len(names), "a view's dummies are not features")
        return Dummies(encoder, [dict(columns) for columns in self.sets])


def _layout(encoder: Encoder) -> tuple[list[str], int, int]:
    """The features in order, and how many of them are numbers and coded categories."""
    return encoder.names, len(encoder.numbers), len(encoder.coded)
