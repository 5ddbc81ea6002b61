from rowkin.clusterings.names import cluster_names
from tests.support import cluster


def test_a_name_says_which_way_a_number_differs():
    found = cluster({"income": [1, 2, 3, 101, 102]}, "kmeans", 2)
    assert "low income" in found.names[0]
    assert "high income" in found.names[1]


def test_a_name_leaves_out_what_is_much_weaker_than_its_first_phrase():
    strengths = {"income": 0.95, "age": -0.9, "height": 0.3}
    [name] = cluster_names([[(column, None, None, strength) for column, strength in strengths.items()]])
    assert [column for column in strengths if column in name] == ["income", "age"]


def test_clusters_that_are_described_alike_have_different_names():
    descriptors = [("income", None, None, 0.9)]
    first, second = cluster_names([descriptors, descriptors])
    assert first != second
