"""What holds without PyTorch. The network's own tests are in tests/deep."""

import sys

import numpy as np
import pytest
from support.windowed import windowed_table

from dyadecode import DesignError, InputError
from dyadecode.evaluate.design import Preparation
from dyadecode.models.mamba import sequence_layout
from dyadecode.models.registry import make_learner
from dyadecode.study.feature_io import read_feature_table


def test_without_the_extra_the_install_command_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(InputError, match=r'mamba-moe needs torch.*pip install "\.\[deep\]"'):
        make_learner("mamba-moe", Preparation())


def test_windows_are_laid_out_in_time_order_with_gaps_marked():
    table = windowed_table(people=1, channels=("Cz", "Fz"), windows=11)
    data = read_feature_table(table.drop(columns="x_Fz_mean_w3").assign(x_rt=1.0)).data
    names = np.append(data.columns["name"], "none")[sequence_layout(data)]
    assert names.shape == (11, 3)
    assert names[10].tolist() == ["x_Cz_mean_w10", "x_Fz_mean_w10", "x_rt"]
    assert names[3].tolist() == ["x_Cz_mean_w3", "none", "x_rt"]


def test_a_table_without_windows_is_refused():
    table = windowed_table(people=1, windows=1).rename(columns=lambda name: name.split("_w")[0])
    with pytest.raises(DesignError, match="no feature column ends in _w0"):
        sequence_layout(read_feature_table(table).data)
