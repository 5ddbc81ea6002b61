"""The kind that each column is given."""

from tests.store.reading.files import kinds, read


def test_kinds():
    rows = [
        f"{n},C{n},{n * 7 % 40},2024-01-{n % 28 + 1:02},0{n % 9 + 1}/02/2024,same,{'long words ' * 5}{n},{n % 3}"
        for n in range(40)
    ]
    content = "\n".join([",customer,age,day,vague,flag,comment,region_id", *rows])
    assert kinds(content) == [
        "identifier",
        "identifier",
        "numeric",
        "datetime",
        "datetime",
        "constant",
        "text",
        "categorical",
    ]
    assert read(content, dates="month_first").cells["vague"][2].month == 3


def test_dates_left_as_a_spreadsheets_day_numbers_are_no_feature():
    assert kinds("order date,salary,per day\n45304,45304,3\n45907,45907,4\n") == ["datetime", "numeric", "numeric"]
