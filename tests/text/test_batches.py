from itertools import count as naturals
from itertools import islice, pairwise

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tokenbudget import BudgetError

from .. import texts, zoo

ROWS = ["Hello, world!", None, "🦩"]
COLUMNS = {
    "pandas": lambda: pd.Series(ROWS, index=[7, 3, 5]),
    "pandas, NaN": lambda: pd.Series([ROWS[0], float("nan"), ROWS[2]], dtype=object),
    "pandas, NA": lambda: pd.Series(ROWS, dtype="string"),
    "pandas, categories": lambda: pd.Series(ROWS, dtype="category"),
    "polars": lambda: pl.Series(ROWS),
    "pyarrow": lambda: pa.array(ROWS),
    "pyarrow, in chunks": lambda: pa.chunked_array([ROWS[:2], ROWS[2:]]),
}


@pytest.mark.parametrize("kind", COLUMNS)
def test_a_columns_nulls_are_empty_texts(tok, kind):
    assert tok.count_batch(COLUMNS[kind]()) == [4, 0, 3]
    assert list(tok.batches(COLUMNS[kind](), 5)) == [[ROWS[0], ""], [ROWS[2]]]


@pytest.mark.parametrize("make", [pd.Series, pl.Series, pa.array])
def test_a_column_of_numbers_is_refused(tok, make):
    with pytest.raises(TypeError, match=r"texts\[0\] must be a str"):
        tok.count_batch(make([1, 2]))


@pytest.mark.parametrize("name", ["cl100k_base", zoo.BERT])
@given(items=st.lists(texts.excerpts), spare=st.integers(0, 99), most=st.integers(1, 6))
def test_batches_are_full_in_order_and_within_both_caps(name, items, spare, most):
    count = zoo.counter(name, add_special_tokens=True)
    cap = max(map(count, items), default=0) + spare
    found = list(zoo.subject(name, add_special_tokens=True).batches(items, cap, max_items=most))
    assert [text for batch in found for text in batch] == items
    assert all(0 < len(batch) <= most and sum(map(count, batch)) <= cap for batch in found)
    for first, second in pairwise(found):
        assert len(first) == most or sum(map(count, [*first, second[0]])) > cap


def test_batches_are_lazy(tok):
    assert list(islice(tok.batches(map(str, naturals()), 2), 2)) == [["0", "1"], ["2", "3"]]


def test_an_oversized_text_is_named_after_those_before_it_are_given(tok):
    found = tok.batches(["one", "one two three"], 2)
    assert next(found) == ["one"]
    with pytest.raises(BudgetError, match=r"texts\[1\] needs at least 3"):
        next(found)
    with pytest.raises(TypeError, match="texts must be a list"):
        tok.batches("one text", 2)
