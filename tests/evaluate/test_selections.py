import pickle

import joblib
import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st
from support.tables import simulated_data

from dyadecode.analyses.questions import without_questions

DATA = simulated_data(dyads=2, features=3, windows=2)


def positions(size):
    return st.lists(st.integers(0, size - 1), min_size=3, max_size=12, unique=True).map(np.array)


@given(positions(DATA.shape[0]), positions(DATA.shape[1]))
def test_a_selection_of_a_selection_reads_what_numpy_indexes(rows, columns):
    chosen = DATA.select(rows=rows, columns=columns).select(rows=[2, 0], columns=[1, 2])
    expected = DATA.X[np.ix_(rows[[2, 0]], columns[1:3])]
    np.testing.assert_array_equal(chosen.X, expected)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(chosen)).X, expected)


def test_using_a_selection_does_not_change_its_hash():
    chosen = DATA.select(rows=np.arange(40), columns=[0, 1, 2])
    before = joblib.hash(chosen)
    assert (chosen.X.shape, len(chosen.series), len(chosen.codes("dyad"))) == ((40, 3), 3, 40)
    assert joblib.hash(chosen) == before


@given(positions(DATA.shape[0]), positions(DATA.shape[1]))
def test_any_rows_lose_the_means_of_their_whole_questions(rows, columns):
    data = DATA.assign(question=np.arange(DATA.shape[0]) % 7)
    table = pd.DataFrame(data.X.astype(float))
    expected = table - table.groupby(data.codes("deceiver", "question")).transform("mean")
    found = without_questions(data, data.groups("deceiver"), ()).features.read(rows, columns)
    np.testing.assert_allclose(found, expected.iloc[rows, columns], atol=1e-5)
