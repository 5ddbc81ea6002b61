"""A numbering gives each of a model's clusters its number in a clustering, or `OUTLIER` if it has none."""

from rowkin.kernels.arrays import LABEL, Ints
from rowkin.kernels.compilation import kernel
from rowkin.results import OUTLIER


def renumbered(labels: Ints, numbering: Ints) -> Ints:
    """A renumbered copy of `labels`."""
    copy = labels.astype(LABEL)
    renumber(copy, numbering)
    return copy


@kernel
def renumber(labels: Ints, numbering: Ints) -> None:
    """In place. `OUTLIER` and `DROPPED` stay, and a cluster past the end of `numbering` becomes `OUTLIER`."""
    for row in range(len(labels)):
        label = labels[row]
        if label >= len(numbering):
            labels[row] = OUTLIER
        elif label >= 0:
            labels[row] = numbering[label]
