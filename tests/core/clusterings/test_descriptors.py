import numpy as np
import pandas as pd
import pytest

from tests.support import random_table, validate


@pytest.mark.parametrize("scale", ["standard", "robust", "range", "none"])
def test_descriptors_are_in_the_columns_own_units(scale):
    frame, labels = random_table(1, gaps=0.1)
    frame["x0"] = frame["x0"] * 1000 + 5
    for one in validate(frame, labels, features={"scale": scale, "weights": {"x0": 3}}).clusters:
        inside = labels == int(one.name)
        for found in one.descriptors:
            column = frame[found.column]
            if found.value is None:
                plain = column[inside].mean(), column[inside].std(ddof=0), column.mean(), column.corr(pd.Series(inside))
                assert (found.mean, found.deviation, found.overall_mean, found.strength) == pytest.approx(plain)
            else:
                has = (column == found.value).to_numpy()
                plain = has[inside].mean(), has[inside].mean() / has.mean(), np.corrcoef(has, inside)[0, 1]
                assert (found.support, found.lift, found.strength) == pytest.approx(plain)
