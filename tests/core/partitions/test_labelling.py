import numpy as np
import pytest

from rowkin.algorithms.base import Fit, KnownLabels
from rowkin.kernels.arrays import LABEL
from rowkin.models.base import Model, Placement
from rowkin.partitions.labelling import label_table
from tests.support import read


class AllInFirstCluster(Model):
    def place(self, features):
        return Placement(np.zeros(len(features), LABEL))


@pytest.mark.parametrize("batch_rows", [3, 100])
def test_the_labels_that_a_fit_knows_overrule_its_model(batch_rows, monkeypatch):
    monkeypatch.setattr("rowkin.features.source.batch_rows", lambda _: batch_rows)
    known = KnownLabels(rows=np.array([7, 1, 4]), labels=np.array([1, 2, 1], LABEL))
    fit = Fit(3, AllInFirstCluster(), known=known, recipe={"name": "rock"})
    [partition], _ = label_table(read({"x": range(9)}), [fit])
    assert partition.labels.tolist() == [0, 2, 0, 0, 1, 0, 0, 1, 0]
