"""Columns of features, as people and spreadsheets write them."""

import json
from datetime import date

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from skcrowd.exceptions import InputError, InputWarning
from skcrowd.io._features import read_feature_cells
from skcrowd.job._features import learn_columns, make_encoder, read_columns


@pytest.fixture
def cells(tmp_path):
    """Return a function that saves columns to a file, and reads them back."""

    def save_and_read(**columns):
        pd.DataFrame(columns).to_csv(tmp_path / "items.csv", index_label="item")
        return read_feature_cells([tmp_path / "items.csv"])

    return save_and_read


def learn(table):
    """The columns, after the round trip of a saved model."""
    return json.loads(json.dumps(learn_columns(table, np.ones(len(table), bool))))


def days(*dates):
    return [(date(*each) - date(1970, 1, 1)).days for each in dates]


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (["1.5", "-2e3", "N/A", "\u22127"], [1.5, -2000, np.nan, -7]),
        (["1,5", "2", "-0,25", "1,5E-03"], [1.5, 2, -0.25, 0.0015]),
        (["1.234", "2.345"], [1.234, 2.345]),
        (["1,234.50", "12,34,567", ".5"], [1234.5, 1234567, 0.5]),
        (["1.234,50", "1.234.567"], [1234.5, 1234567]),
        (["1 234,5", "12\xa0000"], [1234.5, 12000]),
        (["1'234.50", "7-"], [1234.5, -7]),
        (["$1,234", "-$5", "$-6", "($7)", "$ (8)", "9"], [1234, -5, -6, -7, -8, 9]),
        (["12,50 €", "1.200,00 €", ""], [12.5, 1200, np.nan]),
        (["USD 3.10", "4 USD"], [3.1, 4]),
        (["12%", "0", "-3.5 %"], [0.12, 0, -0.035]),
        (["12 kg", "3.5kg"], [12, 3.5]),
    ],
    ids=str,
)
def test_numbers(cells, texts, expected):
    table = cells(x=texts)
    assert learn(table)["kinds"]["number"] == ["x"]
    assert_allclose(read_columns(table, learn(table))["x"], expected)


@pytest.mark.parametrize(
    "texts",
    [
        ["2024-03-04", "2023-12-25"],
        ["2024/3/4", "2023-12-25T01:00:00+01:00"],
        ["04/03/2024", "25/12/2023"],
        ["2024-03-04 00:00:00", "25.12.23"],
        ["3/4/24", "12/25/23 12:00 AM"],
        ["4 March 2024", "25-Dec-23"],
        ["Mar 4th, 2024", "Monday, December 25, 2023"],
    ],
    ids=str,
)
def test_dates(cells, texts):
    table = cells(x=texts)
    assert learn(table)["kinds"]["date"] == ["x"]
    found = read_columns(table, learn(table))["x"]
    assert_allclose(found, days((2024, 3, 4), (2023, 12, 25)))


@pytest.mark.parametrize(
    ("texts", "cause"),
    [
        (["01/02/2024", "03/02/2024"], "day or the month.*'01/02/2024'"),
        (["13/02/2024", "02/13/2024"], "has both '13/02/2024' and '02/13/2024'"),
        (["2024-02-01", "2024-02-02", "2024-02-31"], "item '2' has '2024-02-31'"),
        (["$5", "€6"], r"mixes the units '\$', '€'"),
        (["5%", "6"], "mixes the units"),
        (["$5", "$6k"], "mixes the units"),
        (["1.200 €", "3.400 €"], "point may mark decimals or thousands"),
        (["$5", "$6", "free"], "item '2' has 'free'"),
    ],
    ids=str,
)
def test_a_column_that_cannot_be_read_is_named_with_the_cause(cells, texts, cause):
    with pytest.warns(InputWarning, match=f"Not used.*olumn 'x'.*{cause}"):
        columns = learn(cells(x=texts, y=range(len(texts))))
    assert columns["kinds"]["unused"] == ["x"]


@pytest.mark.parametrize(
    ("texts", "cause"),
    [
        (["1,234", "5"], "comma may mark decimals or thousands"),
        (["1,5", "2.5"], "has both '1,5' and '2.5'"),
        ([*range(20), "about 3"], "item '20' has 'about 3'"),
        ([*range(20), "inf"], "item '20' has 'inf'"),
    ],
)
def test_bare_numbers_in_doubt_are_refused(cells, texts, cause):
    with pytest.raises(InputError, match=f"olumn 'x'.*{cause}"):
        learn(cells(x=texts))


def test_a_point_that_may_mark_thousands_is_mentioned(cells):
    with pytest.warns(InputWarning, match="'12.500' is read as a decimal"):
        learn(cells(x=["12.500", "987"]))


@pytest.mark.parametrize(
    ("count", "size"), [("12.864", "0,5"), ("12,864", "0.5")], ids=str
)
def test_other_columns_settle_which_mark_sets_off_thousands(cells, count, size):
    table = cells(count=[count, "7", "8"], size=[size, size, "1"])
    assert read_columns(table, learn(table)).iloc[0].tolist() == [12864, 0.5]


@pytest.mark.parametrize("pattern", ["{}.png", "{}a", "{}th", "v{}", "1.{}.0"])
def test_names_with_a_number_in_them_are_not_numbers(cells, pattern):
    with pytest.warns(InputWarning, match="like ids: 'x'"):
        learn(cells(x=[pattern.format(n) for n in range(9)], y=range(9)))


def test_a_few_odd_values_that_repeat_are_categories(cells):
    table = cells(rank=["1st", "2nd"] * 3, rooms=["1", "2", "3+"] * 2)
    assert learn(table)["kinds"]["category"] == ["rank", "rooms"]


def test_a_new_file_is_read_as_the_training_file_was(cells):
    table = cells(
        price=["1.200,50 €", "3,00 €", "4,00 €", "5,00 €"],
        day=["25/12/2023", "01/02/2024", "", "03/02/2024"],
        code=["7", "x", "x", "x"],
        done=["true", "false"] * 2,
        note=["very good", "very bad", "not good", "not bad"],
    )
    columns = learn(table)
    typed = read_columns(table, columns)
    encoder = make_encoder(typed, columns["kinds"]).fit(typed)
    new = cells(
        note=["12"], extra=[1], Done=["TRUE"], code=[7], day=["4/3/24"], price=["1.200"]
    )
    found = read_columns(new, columns)
    assert found.iloc[0].tolist() == [1200, *days((2024, 3, 4)), "7", "true", "12"]
    assert_allclose(encoder.transform(found)[0, 2:], [1, 0, 0, 1, 0, 0, 0, 0])


def test_a_new_file_that_does_not_fit_says_how(cells):
    columns = learn(cells(price=["$1", "$2"], share=["1%", "2%"]))
    with pytest.raises(InputError, match="needs the columns 'share'"):
        read_columns(cells(price=["$1"]), columns)
    with pytest.raises(InputError, match=r"'price' is in '€'.*learned it in '\$'"):
        read_columns(cells(price=["€1"], share=["1%"]), columns)
    with pytest.raises(InputError, match="'price' holds numbers, but item '0' has 'x'"):
        read_columns(cells(price=["x"], share=["1%"]), columns)
    with pytest.warns(InputWarning, match="'share' has a % sign in only one"):
        read_columns(cells(price=["1"], share=["12"]), columns)
