"""Gives each of a job's partitions its names and descriptors."""

from dataclasses import dataclass, replace

from rowkin.clusterings.descriptors import DescriptorValues, Traits, ranked, traits_of
from rowkin.clusterings.names import Namer, as_names, completed, likenesses
from rowkin.clusterings.shortening import titles_of
from rowkin.clusterings.typical import Typical, caption_column, typical_rows
from rowkin.features.directions import Direction
from rowkin.features.source import Source
from rowkin.features.table import Table
from rowkin.indices.inputs import SharedStatistics, Statistics
from rowkin.kernels.caches import cached_property
from rowkin.models.reference import ReferenceSample
from rowkin.specs.jobs import ScoredJob


@dataclass(frozen=True, eq=False)
class Describer:
    spec: ScoredJob
    source: Source
    shared: SharedStatistics
    reference: ReferenceSample
    describe_only: Table | None

    def names(self, position: int) -> list[str]:
        """Of the clusters of the partition at that position. They use `describe_only` only in place of a vector."""
        statistics = self.shared[position]
        if statistics.partition.names:
            return statistics.partition.names
        if not self.spec.descriptors:
            return as_names(["cluster"] * statistics.k)
        phrases = self._namer.phrases(statistics)
        typical = self._typical[position]
        if typical and self.describe_only:
            phrases = completed(phrases, self._other_namer.phrases(self._others[position]))
        for clusters in typical.values():
            phrases = completed(phrases, likenesses(clusters))
        return as_names(phrases)

    def descriptors(self, position: int) -> list[list[DescriptorValues]]:
        """Of each cluster of the partition at that position."""
        statistics = self.shared[position]
        if not self.spec.descriptors:
            return [[] for _ in range(statistics.k)]
        found = self._traits(statistics, self._typical[position])
        if self.describe_only:
            found += self._traits(self._others[position], {})
        return ranked(found, self.spec.descriptors)

    def _traits(self, statistics: Statistics, typical: dict[Direction, list[Typical]]) -> list[Traits]:
        return traits_of(
            statistics.encoded_centroids,
            scatter=lambda: statistics.encoded_scatter,
            binned=lambda: statistics.categories,
            typical=typical,
            limit=self.spec.descriptors,
        )

    @cached_property
    def _typical(self) -> list[dict[Direction, list[Typical]]]:
        """For each partition. Each is empty if no feature is a vector."""
        if "vector" not in self.shared.table.encoder.kinds.values():
            return [{} for _ in self.shared.partitions]
        labellings = [(partition.labels[self.reference.rows], partition.k) for partition in self.shared.partitions]
        hidden = [*self.spec.features.exclude, self.spec.truth or ""]
        column = caption_column(self.source, self.spec.features.describe, hidden)
        return typical_rows(self.reference, labellings, self.source, column)

    @cached_property
    def _namer(self) -> Namer:
        return Namer(self.reference, titles_of(self.source.columns))

    @cached_property
    def _others(self) -> SharedStatistics:
        assert self.describe_only
        metric = replace(self.shared.metric, famd=None)
        return SharedStatistics(self.describe_only, self.shared.partitions, metric, budget=0)

    @cached_property
    def _other_namer(self) -> Namer:
        return Namer(ReferenceSample.of(self._others.table, self._others.metric), titles_of(self.source.columns))
