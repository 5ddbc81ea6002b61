"""The models that hold the rows that they were fitted on: a vote, and ROCK's count of neighbours."""

from typing import Annotated, Literal, Self

from pydantic import Field

from rowkin.features.encoder import Encoder
from rowkin.models.exemplars import Vote
from rowkin.models.format.arrays import ArrayName, FormatRecord, NotNegative, require
from rowkin.models.format.encoders import Reader, Writer
from rowkin.models.format.rows import ExemplarsRecord
from rowkin.models.neighbourhood import Neighbourhood


class VoteRecord(FormatRecord):
    kind: Literal["vote"] = "vote"
    exemplars: ExemplarsRecord
    labels: ArrayName

    @classmethod
    def of(cls, vote: Vote, writer: Writer) -> Self:
        return cls(exemplars=ExemplarsRecord.of(vote.exemplars, writer), labels=writer.array(vote.labels))

    def load(self, reader: Reader, encoder: Encoder) -> Vote:
        exemplars = self.exemplars.load(reader, encoder)
        return Vote(exemplars, reader.labels(self.labels, len(exemplars.features)))


class NeighbourhoodRecord(FormatRecord):
    kind: Literal["neighbourhood"] = "neighbourhood"
    exemplars: ExemplarsRecord
    labels: ArrayName
    theta: Annotated[float, Field(ge=0, le=1)]
    f: NotNegative
    places_isolated_rows: bool

    @classmethod
    def of(cls, model: Neighbourhood, writer: Writer) -> Self:
        return cls(
            exemplars=ExemplarsRecord.of(model.exemplars, writer),
            labels=writer.array(model.labels),
            theta=model.theta,
            f=model.f,
            places_isolated_rows=model.places_isolated_rows,
        )

    def load(self, reader: Reader, encoder: Encoder) -> Neighbourhood:
        distance = self.exemplars.distance
        require(distance.name == "jaccard" and not distance.famd, "neighbours are not counted by Jaccard")
        exemplars = self.exemplars.load(reader, encoder.binned)
        labels = reader.labels(self.labels, len(exemplars.features))
        require(0 <= labels.max() < len(labels), "a neighbourhood has no cluster, or more clusters than rows")
        return Neighbourhood(exemplars, labels, self.theta, self.f, self.places_isolated_rows)
