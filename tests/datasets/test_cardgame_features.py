import numpy as np
import pytest
from scipy import signal, stats

from dyadecode.datasets.cardgame.epochs import CHANNELS
from dyadecode.datasets.cardgame.features import marginal, published_features

TIMES = {"decision": np.arange(-500, 3000, 10), "feedback": np.arange(-200, 1000, 10)}
ROLES = ("deceiver", "observer", "interbrain")


@pytest.fixture(scope="module")
def epochs():
    rng = np.random.default_rng(0)
    return {
        kind: {role: rng.normal(0, 10, (3, 30, len(times))).cumsum(-1) for role in ROLES[:2]}
        for kind, times in TIMES.items()
    }


@pytest.fixture(scope="module")
def features(epochs):
    return published_features(epochs, ROLES)


def test_the_columns_are_the_studys(features):
    names = features["deceiver"][1]
    assert [len(features[role][1]) for role in ROLES] == [1770, 1770, 1560]
    assert names == sorted(names)
    assert all(name.startswith("x_pow_") for name in names[:690])
    assert all(name.startswith("x_td_") for name in names[690:])
    assert "x_pow_theta_Fz_fb_pre" not in names
    assert (~marginal(names)).sum() == 1560


@pytest.mark.parametrize(
    ("window", "kind", "span", "n_samples", "band", "edges"),
    [
        ("dm_pre", "decision", (-500, 0), 51, "theta", (4, 8)),
        ("dm_onset", "decision", (-200, 300), 51, "beta", (13, 30)),
        ("dm_post", "decision", (300, 1300), 101, "alpha", (8, 13)),
        ("fb_pre", "feedback", (-200, 0), 21, "gamma", (30, 45)),
        ("fb_onset", "feedback", (0, 300), 31, "theta", (4, 8)),
        ("fb_post", "feedback", (300, 990), 70, "alpha", (8, 13)),
    ],
)
def test_values_equal_scipys(epochs, features, window, kind, span, n_samples, band, edges):
    inside = (TIMES[kind] >= span[0]) & (TIMES[kind] <= span[1])
    assert inside.sum() == n_samples
    times = TIMES[kind][inside]
    whole = np.array([epochs[kind][role][1, CHANNELS.index("PO4")] for role in ROLES[:2]])
    sections = signal.butter(4, edges, "bandpass", fs=100, output="sos")
    za, zb = signal.hilbert(signal.sosfiltfilt(sections, whole))[:, inside]
    a, b = whole[:, inside]
    expected = {
        f"x_pow_{band}": np.mean(abs(za) ** 2),
        f"x_obs_pow_{band}": np.mean(abs(zb) ** 2),
        "x_td_mean": a.mean(),
        "x_td_std": a.std(),
        "x_td_ptp": a.max() - a.min(),
        "x_td_peakamp": max(a, key=abs),
        "x_td_peaklat": times[abs(a).argmax()],
        "x_td_slope": stats.linregress(times / 1000, a).slope,
        "x_ib_td_corr": stats.pearsonr(a, b).statistic,
        f"x_ib_plv_{band}": abs(np.exp(1j * (np.angle(za) - np.angle(zb))).mean()),
        f"x_ib_coh_{band}": abs(np.vdot(zb, za)) / np.linalg.norm(za) / np.linalg.norm(zb),
    }
    row = {n: value for X, names in features.values() for n, value in zip(names, X[1], strict=True)}
    assert {name: row[f"{name}_PO4_{window}"] for name in expected} == pytest.approx(
        expected, rel=2e-4
    )
