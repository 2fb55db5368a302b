import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from dyadecode.evaluate.data import ABSENT
from dyadecode.evaluate.labellings import Labellings

LABELS = st.sampled_from([1, 2, 3]).flatmap(
    lambda highest: arrays(
        np.int8, array_shapes(min_dims=2, max_dims=2, max_side=9), elements=st.integers(-1, highest)
    )
)


@given(LABELS, st.integers(0, 9))
def test_packed_labels_read_back(labels, cut):
    packed = Labellings.of([labels[:, :cut], labels[:, cut:]])
    assert packed.shape == labels.shape
    np.testing.assert_array_equal(packed[:], labels)
    np.testing.assert_array_equal(packed.batch(slice(1, 4))[1:], labels[1:, 1:4])


@given(LABELS, st.randoms())
def test_labels_outside_the_training_rows_cannot_be_recovered(labels, random):
    rows = np.array(random.sample(range(len(labels)), len(labels) // 2), dtype=np.intp)
    expected = np.full_like(labels, ABSENT)
    expected[rows] = labels[rows]
    found = Labellings.of([labels]).of_rows(rows).spread(rows, len(labels))
    np.testing.assert_array_equal(found[:], expected)


@given(LABELS)
def test_distinct_labellings_are_those_that_numpy_finds(labels):
    distinct, copies = Labellings.of([labels, labels]).distinct()
    assert distinct.shape == np.unique(labels, axis=1).shape
    np.testing.assert_array_equal(distinct[:][:, copies], np.hstack([labels, labels]))
