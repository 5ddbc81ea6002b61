"""The layouts of market baskets."""

from tests.store.reading.files import read


def test_baskets_and_pairs():
    baskets = [["milk", "bread"], ["NA"], ["tea", "milk", "jam"]]
    assert read("milk, bread,\n\nNA\ntea,milk,jam\n", layout="baskets").cells == {"items": baskets}
    assert read("milk bread\nNA\ntea milk  jam \n", layout="baskets").cells == {"items": baskets}
    ingested, cells = read("order,item\n7,milk\n3,NA\n9,tea\n7,bread\n9,milk\n9,jam\n", layout="pairs")
    assert cells == {"transaction_id": ["7", "3", "9"], "items": baskets}
    assert [column.kind for column in ingested.columns] == ["identifier", "basket"]
