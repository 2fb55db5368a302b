"""Which other dyad's session serves as a session's stranger."""

import pandas as pd
import pytest

from dyadecode.analyses.synchrony.surrogates import _strangers
from dyadecode.pipeline.epochs import Pair


def session(name, questions):
    """Return a session such as ``a1``, with a letter for each question and - for none."""
    asked = [None if letter == "-" else letter for letter in questions]
    trials = pd.DataFrame({"trial": range(len(asked)), "question": pd.Series(asked, dtype=object)})
    return Pair(name[0], name[1], trials, None, {}, None)


@pytest.mark.parametrize(
    ("scripts", "expected"),
    [
        ({"a1": "pq", "a2": "pq", "b1": "pq", "b2": "pq", "c1": "qp"}, "b1 b2 c1 a2 a1"),
        ({"a1": "pqrs", "b1": "pxyz", "c1": "pqzz"}, "c1 c1 b1"),
        ({"a1": "pqrs", "b1": "pqrx", "c1": "pqrs"}, "b1 c1 a1"),
        ({"a1": "p-", "a2": "pq", "b1": "x-"}, "none none none"),
        ({"a1": "----", "b1": "p", "c1": "xyz"}, "c1 none none"),
    ],
    ids=["same script", "best match", "first good match", "no match", "by trial number"],
)
def test_the_stranger_is_the_next_dyad_with_the_same_script(scripts, expected):
    strangers = _strangers([session(*script) for script in scripts.items()])
    assert [s.dyad + s.session if s else "none" for s in strangers] == expected.split()
