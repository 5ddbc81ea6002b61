"""Encoded rows, and the distances that compare them."""

from typing import Literal, Self

import numpy as np

from rowkin.distances.space import Metric
from rowkin.features.batch import Features
from rowkin.features.cells import UNSEEN
from rowkin.features.encoder import Encoder
from rowkin.features.famd import Famd
from rowkin.models.exemplars import Exemplars
from rowkin.models.format.arrays import ArrayName, FormatRecord, Positive, require
from rowkin.models.format.encoders import EncoderPlace, Reader, Writer


class RowsRecord(FormatRecord):
    numbers: ArrayName
    codes: ArrayName
    weights: ArrayName
    basket_starts: ArrayName
    basket_items: ArrayName

    @classmethod
    def of(cls, features: Features, writer: Writer) -> Self:
        return cls(
            numbers=writer.array(features.values),
            codes=writer.array(features.codes),
            weights=writer.array(features.weights),
            basket_starts=writer.array(features.basket_starts),
            basket_items=writer.array(features.basket_ids),
        )

    def load(self, reader: Reader, encoder: Encoder) -> Features:
        # The rows hold on to their encoder, so its id is not used again.
        return reader.once((self, id(encoder)), lambda: self._load(reader, encoder))

    def _load(self, reader: Reader, encoder: Encoder) -> Features:
        weights = reader.floats(self.weights, (None,), least=0)
        rows = len(weights)
        require(weights.any(), "a set of rows has no weight")

        values = reader.floats(self.numbers, (rows, len(encoder.numbers)), gaps=True)
        for number, ranks in zip(encoder.numbers, values.T, strict=True):
            if number.levels:
                is_stray = (ranks < 0) | (ranks >= len(number.levels))
                require(not is_stray.any(), "a row has a rank that its ordinal lacks")

        levels = np.array([len(category.levels) for category in encoder.coded], int)
        codes = reader.integers(self.codes, (rows, len(levels)), below=levels, least=UNSEEN, dtype=np.int32)

        first_basket_item = int(levels.sum())
        items = reader.integers(self.basket_items, (None,), encoder.item_count, first_basket_item, np.int32)
        starts = reader.integers(self.basket_starts, (rows + 1,), below=len(items) + 1)
        covers_items = starts[0] == 0 and starts[-1] == len(items)
        require(covers_items and (np.diff(starts) >= 0).all(), "the baskets' starts do not run through their items")
        return Features(encoder, values, codes, weights, starts, items)


class FamdRecord(FormatRecord):
    kind: Literal["famd"] = "famd"
    encoder: EncoderPlace
    axes: ArrayName
    origin: ArrayName
    eigenvalues: ArrayName
    inertia: float

    @classmethod
    def of(cls, famd: Famd, writer: Writer) -> Self:
        return cls(
            encoder=writer.encoder(famd.encoder),
            axes=writer.array(famd.axes),
            origin=writer.array(famd.origin),
            eigenvalues=writer.array(famd.eigenvalues),
            inertia=famd.inertia,
        )

    def load(self, reader: Reader, encoder: Encoder) -> Famd:
        output = coordinates_encoder(reader, self.encoder)
        components = len(output.numbers)
        axes = reader.floats(self.axes, (len(encoder.numbers) + encoder.item_count, components))
        origin = reader.floats(self.origin, (components,))
        eigenvalues = reader.floats(self.eigenvalues, (components,))
        return Famd(axes, origin, eigenvalues, self.inertia, output)


def coordinates_encoder(reader: Reader, place: EncoderPlace) -> Encoder:
    encoder = reader.encoder(place)
    require(not encoder.categories and not encoder.ordinals, "a view's coordinates are not all plain numbers")
    return encoder


class DistanceRecord(FormatRecord):
    name: Literal["euclidean", "gower", "hamming", "manhattan", "cosine", "jaccard", "famd"]
    famd: FamdRecord | None
    mismatch: Positive
    gaps_match: bool

    @classmethod
    def of(cls, metric: Metric, writer: Writer) -> Self:
        famd = FamdRecord.of(metric.famd, writer) if metric.famd else None
        fields = {"name": metric.distance, "famd": famd, "mismatch": metric.mismatch, "gaps_match": metric.gaps_match}
        return cls.model_validate(fields)

    def load(self, reader: Reader, encoder: Encoder) -> Metric:
        famd = self.famd.load(reader, encoder) if self.famd else None
        return Metric(self.name, famd, self.mismatch, self.gaps_match)


class ExemplarsRecord(FormatRecord):
    rows: RowsRecord
    distance: DistanceRecord

    @classmethod
    def of(cls, exemplars: Exemplars, writer: Writer) -> Self:
        return cls(rows=RowsRecord.of(exemplars.features, writer), distance=DistanceRecord.of(exemplars.metric, writer))

    def load(self, reader: Reader, encoder: Encoder) -> Exemplars:
        def load() -> Exemplars:
            return Exemplars(self.rows.load(reader, encoder), self.distance.load(reader, encoder))

        return reader.once((self, id(encoder)), load)
