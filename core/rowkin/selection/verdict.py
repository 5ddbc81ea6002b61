"""The rule for choosing k: the finest clustering whose every split pays for itself and is clearly separated."""

from dataclasses import dataclass

import numpy as np

from rowkin.kernels.arrays import Floats
from rowkin.selection.ladder import Rung
from rowkin.selection.separation import ONE_CATEGORY


@dataclass(frozen=True)
class Bars:
    """What a rung must clear."""

    separation: float = 3.6
    """Between its closest clusters; the halves of a flat cloud reach 3.46."""
    certainty: float = 0.85
    """Of its least certain cluster; the halves of one Gaussian reach about 0.8."""
    gain: float = 1.15
    """For each added cluster, in units of BIC's charge for one."""
    decay: float = 0.15
    """As a share of the last accepted gain, unless the clusters do not overlap at all."""


NO_OVERLAP = 0.98
CLIFF, NOTHING = 6, 0.5
STRONG = 4.5
"""A separation that no cut through one cloud reaches."""


def charge(ladder: list[Rung]) -> float:
    """What BIC asks of the log-likelihood for one more cluster."""
    family = ladder[0].model.family
    return (family.parameter_count(2) - family.parameter_count(1)) * np.log(ladder[0].rows) / 2 - ladder[0].rebate


def accepted(ladder: list[Rung], alternatives: list[Rung], most_k: int, least_size: float, bars: Bars) -> list[Rung]:
    """The rungs that clear the bars, coarsest first, each measured against the last one accepted."""
    chain, last_gain = [ladder[0]], 0.0
    for k in range(ladder[0].k + 1, most_k + 1):
        options = sorted((rung for rung in ladder + alternatives if rung.k == k), key=lambda rung: -rung.log_likelihood)
        for rung in options:
            rise = (rung.log_likelihood - chain[-1].log_likelihood) / charge(ladder)
            gain = rise / (k - chain[-1].k)
            pays = gain >= bars.gain and (rise >= bars.decay * last_gain or rung.certainty > NO_OVERLAP)
            is_clear = pays and rung.certainty >= bars.certainty and rung.separations.min() >= bars.separation
            if is_clear and rung.sizes.min() >= least_size:
                chain, last_gain = [*chain, rung], gain
                break
    return chain[1:]


def elbow(ladder: list[Rung], ks: list[int], least_size: float) -> Rung:
    """For when no rung is clearly separated: the one after which the gain drops most."""
    gains = _gains(ladder)
    drops = np.append(0, gains / np.maximum(np.append(gains[1:], 0), 1))
    places = [place for place, rung in enumerate(ladder) if rung.k in ks]
    return ladder[max(places, key=lambda place: (ladder[place].sizes.min() >= least_size, drops[place]))]


def cliff(ladder: list[Rung], ks: list[int], least_size: float, bars: Bars) -> Rung | None:
    """The finest rung that pays well and leaves nothing more to gain. Its clusters are real, even if they overlap.

    Those that overlap must differ in a category, because a few Gaussians can fit any flat or skewed cloud as fully.
    """
    gains = _gains(ladder)
    for place in range(len(gains) - 1, 0, -1):
        rung, gain, left = ladder[place], gains[place - 1], gains[place : place + 2].max()
        if rung.k in ks and gain >= max(bars.gain, CLIFF * left) and left < NOTHING and rung.sizes.min() >= least_size:
            differ = (rung.separations >= STRONG) | (rung.apart.by_category >= ONE_CATEGORY)
            return rung if differ.all() else None
    return None


def _gains(ladder: list[Rung]) -> Floats:
    """A rung whose fit collapsed counts as no better than the one below."""
    likelihoods = np.array([rung.log_likelihood for rung in ladder])
    return np.diff(
        np.where(np.isfinite(likelihoods), likelihoods, np.maximum.accumulate(likelihoods).clip(-1e300))
    ) / charge(ladder)
