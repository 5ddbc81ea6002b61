import pandas as pd
import pytest

from tests.support import shared


@pytest.fixture
def penguins():
    return pd.read_csv(shared("data/reference/penguins.csv")).astype({"year": str})
