import numpy as np

from rowkin.kernels.arrays import LABEL
from rowkin.kernels.labels import cross_tabulate, of_own_cluster, sum_by_cluster
from rowkin.results import DROPPED, OUTLIER

LABELS = np.array([1, OUTLIER, 0, DROPPED, 1], LABEL)
WEIGHTS = np.array([1.0, 2.0, 4.0, 8.0, 16.0])


def test_rows_in_no_cluster_add_to_no_sum():
    assert sum_by_cluster(LABELS, WEIGHTS, k=3).tolist() == [4, 17, 0]


def test_rows_in_no_cluster_look_up_zero():
    assert of_own_cluster(np.array([10.0, 20.0]), LABELS).tolist() == [20, 0, 10, 0, 20]


def test_a_cross_table_has_the_outliers_first_and_no_dropped_rows():
    other = np.array([OUTLIER, 0, DROPPED, 0, 0], LABEL)
    assert cross_tabulate(LABELS, other, WEIGHTS).tolist() == [[0, 2], [0, 0], [1, 16]]
