import csv
import io

import pandas as pd
from hypothesis import example, given
from hypothesis import strategies as st

from sdsp.render.spreadsheet import csv_file


@given(
    st.lists(
        st.text(st.characters(codec="utf-8", min_codepoint=1), min_size=1), min_size=1, unique=True
    )
)
@example(["=1+1", "'=1+1", "007", "7", "-x", "@a", "\t=1", 'é,\n"', "a\r=1"])
def test_names_stay_text_and_apart_while_numbers_stay_numbers(names):
    table = pd.DataFrame(-0.5, names, names)
    header, *rows = csv.reader(io.StringIO(csv_file(table).decode("utf-8-sig"), newline=""))
    assert header[1:] == [row[0] for row in rows]
    assert [cell.removeprefix("'") for cell in header[1:]] == names
    assert all(cell[0].isalpha() or cell[0] == "'" for cell in header[1:])
    assert {cell for row in rows for cell in row[1:]} == {"-0.5"}
