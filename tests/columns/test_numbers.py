import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sdsp.columns.numbers import Marks, Numbers


def read(*values, decimal=None, doubts_point=False):
    return Numbers(pa.array(values), Marks(decimal, doubts_point))


@pytest.mark.parametrize("decimal", [None, ".", ","])
def test_what_can_be_read_in_one_way_needs_no_setting(decimal):
    spelled = {
        **dict.fromkeys(["1,234.5", "1.234,5", "1 234,50", "1\xa0234.5", "1'234.5"], 1234.5),
        **dict.fromkeys(["USD 12.5", "12,50 €", "$12.50", "R$ 12,5", "+12.5", "1.25e1"], 12.5),
        **dict.fromkeys(["(3.5)", "3,5-", "\u22123.5", "-$3.50", "$-3.5", "($3.50)"], -3.5),
        **dict.fromkeys(["1,234,567", "1.234.567", "12,34,567"], 1234567),
        **dict.fromkeys(["0,125", "0.125", "12.5%", "12,5 %"], 0.125),
        "1234,567": 1234.567,
    }
    assert read(*spelled, decimal=decimal).values.tolist() == list(spelled.values())
    assert np.isnan(read("SKU 12", "1,2,3", "1.2.3", "12 kg", "", "NA").values).all()


@given(st.integers(-(10**11), 10**11), st.sampled_from([",.", ".,", " ,", "'."]))
def test_a_number_survives_any_marks(thousandths, marks):
    text = f"{thousandths / 1000:,.3f}".translate(str.maketrans(",.", marks))
    numbers = read(text, decimal=marks[1])
    assert (numbers.values[0], numbers.doubt()) == (thousandths / 1000, None)


def test_two_readings_are_settled_by_the_file_or_the_column_or_else_doubted():
    assert read("1.049", "1,049", decimal=",").values.tolist() == [1049, 1.049]
    assert read("1,049", "2,5").values[0] == 1.049
    assert read("1,049", "2,000,000").values[0] == 1049
    assert (read("1.049", "12").values[0], read("1.049", "12").doubt()) == (1.049, None)
    for numbers in (
        read("1,049", "12"),
        read("1.049", "12", doubts_point=True),
        read("1.049", "0.25", decimal=","),
    ):
        assert numbers.doubt().values.tolist() == [True, False]
        assert "data.decimal" in numbers.doubt().problem
    assert "EUR and USD" in read("USD 3", "EUR 4").doubt().problem
