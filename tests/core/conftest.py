import pytest

from tests.reference import tables


@pytest.fixture
def penguins():
    """With the year as a category, as it was for R."""
    return tables.penguins().astype({"year": str})
