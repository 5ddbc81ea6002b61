"""The models that hold no rows: centres, mixtures, and KAMILA's radial density."""

from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field

from rowkin.features.encoder import Encoder
from rowkin.kernels.arrays import Floats
from rowkin.models.centres import Centres
from rowkin.models.costs import Costs
from rowkin.models.format.arrays import LEAST_POSITIVE, MOST_CLUSTERS, ArrayName, FormatRecord, require
from rowkin.models.format.encoders import Reader, Writer
from rowkin.models.fuzzy import FuzzyCentres
from rowkin.models.latent import LatentFamily
from rowkin.models.mixture import MixtureFamily, MixtureModel
from rowkin.models.radial import RadialModel


def _cluster_count(by_cluster: Floats) -> int:
    require(0 < len(by_cluster) < MOST_CLUSTERS, f"a model has {len(by_cluster)} clusters")
    return len(by_cluster)


class CentresRecord(FormatRecord):
    kind: Literal["centres"] = "centres"
    bins_numbers: bool
    means: ArrayName
    item_costs: ArrayName
    offsets: ArrayName
    fuzzifier: Annotated[float, Field(gt=1)] | None

    @classmethod
    def of(cls, centres: Centres, writer: Writer) -> Self:
        # What follows the last finite offset only pads the lanes, and the costs of gaps follow from the means.
        k = np.flatnonzero(np.isfinite(centres.offsets[0])).max(initial=0) + 1
        items = len(centres.item_costs) - len(centres.means)
        return cls(
            bins_numbers=centres.bins_numbers,
            means=writer.array(centres.means[:, :k].T),
            item_costs=writer.array(centres.item_costs[:items, :k].T),
            offsets=writer.array(centres.offsets[0, :k]),
            fuzzifier=centres.fuzzifier if isinstance(centres, FuzzyCentres) else None,
        )

    def load(self, reader: Reader, encoder: Encoder) -> Centres:
        seen = encoder.binned if self.bins_numbers else encoder
        offsets = reader.floats(self.offsets, (None,), most=np.inf)
        k = _cluster_count(offsets)
        require(np.isfinite(offsets).any(), "every centre is empty")
        means = reader.floats(self.means, (k, len(seen.numbers)))
        item_costs = reader.floats(self.item_costs, (k, seen.item_count))
        costs = Costs.of_centres(means, item_costs, offsets)
        if self.fuzzifier is None:
            return Centres(*costs, bins_numbers=self.bins_numbers)
        require(not self.bins_numbers, "fuzzy centres do not bin numbers")
        return FuzzyCentres(*costs, fuzzifier=self.fuzzifier)


class MixtureRecord(FormatRecord):
    kind: Literal["mixture"] = "mixture"
    covariance: Literal["diagonal", "shared_diagonal", "shared", "full"]
    medians: ArrayName
    units: ArrayName
    least_variances: ArrayName
    ordinal_thresholds: list[ArrayName]
    sizes: ArrayName
    present: ArrayName
    sums: ArrayName
    products: ArrayName
    item_counts: ArrayName

    @classmethod
    def of(cls, mixture: MixtureModel, writer: Writer) -> Self:
        family = mixture.family
        thresholds = family.thresholds if isinstance(family, LatentFamily) else []
        sizes, present, sums, products, item_counts = family.blocks(mixture.totals)
        fields = {
            "covariance": family.covariance,
            "medians": writer.array(family.medians),
            "units": writer.array(family.units),
            "least_variances": writer.array(family.least_variances),
            "ordinal_thresholds": [writer.array(own) for own in thresholds],
            "sizes": writer.array(sizes[:, 0]),
            "present": writer.array(present),
            "sums": writer.array(sums),
            "products": writer.array(products),
            "item_counts": writer.array(item_counts),
        }
        return cls.model_validate(fields)

    def load(self, reader: Reader, encoder: Encoder) -> MixtureModel:
        family = self._family(reader, encoder)
        numbers = len(family.encoder.numbers)
        sizes = reader.floats(self.sizes, (None,), least=0)
        k = _cluster_count(sizes)
        counts = numbers if family.is_diagonal else 1
        pairs = numbers if family.is_diagonal else numbers * (numbers + 1) // 2
        totals = [
            sizes[:, None],
            reader.floats(self.present, (k, counts), least=0),
            reader.floats(self.sums, (k, numbers)),
            reader.floats(self.products, (k, pairs)),
            reader.floats(self.item_counts, (k, family.encoder.item_count), least=0),
        ]
        return MixtureModel(family, np.hstack(totals))

    def _family(self, reader: Reader, encoder: Encoder) -> MixtureFamily:
        seen = encoder.binning(encoder.ordinals) if self.ordinal_thresholds else encoder
        shape = (len(seen.numbers),)
        require(seen.numbers or self.covariance == "diagonal", "a mixture has a covariance but no number")
        medians = reader.floats(self.medians, shape)
        units = reader.floats(self.units, shape, least=LEAST_POSITIVE)
        floors = reader.floats(self.least_variances, shape, least=LEAST_POSITIVE)
        if not self.ordinal_thresholds:
            return MixtureFamily(seen, self.covariance, medians, units, floors)
        require(len(self.ordinal_thresholds) == len(encoder.ordinals), "a mixture's thresholds are not its ordinals'")
        thresholds = [
            reader.floats(name, (len(ordinal.levels) + 1,))
            for name, ordinal in zip(self.ordinal_thresholds, seen.categories, strict=False)
        ]
        return LatentFamily(seen, self.covariance, medians, units, floors, thresholds)


class RadialRecord(FormatRecord):
    kind: Literal["radial"] = "radial"
    means: ArrayName
    log_shares: ArrayName
    radii: ArrayName
    log_densities: ArrayName

    @classmethod
    def of(cls, model: RadialModel, writer: Writer) -> Self:
        k = len(model.log_shares)
        return cls(
            means=writer.array(model.means[:, :k].T),
            log_shares=writer.array(model.log_shares),
            radii=writer.array(model.radii),
            log_densities=writer.array(model.log_densities),
        )

    def load(self, reader: Reader, encoder: Encoder) -> RadialModel:
        log_shares = reader.floats(self.log_shares, (None, encoder.item_count))
        k = _cluster_count(log_shares)
        means = reader.floats(self.means, (k, len(encoder.numbers)))
        radii = reader.floats(self.radii, (None,), least=0)
        require(len(radii) > 1 and (np.diff(radii) > 0).all(), "a density's radii do not rise")
        log_densities = reader.floats(self.log_densities, radii.shape)
        costs = Costs.of_centres(means, np.zeros_like(log_shares), np.zeros(k))
        return RadialModel(costs.means, costs.items, log_shares, radii, log_densities)
