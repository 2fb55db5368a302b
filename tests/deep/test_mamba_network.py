import numpy as np
import pytest
import torch
from mambapy.mamba import MambaBlock, MambaConfig
from sklearn.utils.estimator_checks import check_estimator
from support.event_order import event_sequences

from dyadecode.models.mamba import MambaMoEClassifier
from dyadecode.models.mamba.network import Mixer, SparseExperts

SMALL = {"width": 8, "n_layers": 1, "n_states": 2, "n_experts": 2, "top_k": 1, "device": "cpu"}


@pytest.mark.parametrize("n_windows", [1, 2, 13])
def test_the_fused_scan_gives_the_outputs_and_gradients_of_mambapy(n_windows):
    torch.manual_seed(0)
    ours = Mixer(MambaConfig(d_model=8, n_layers=1, dt_min=0.05, dt_max=0.5))
    theirs = MambaBlock(MambaConfig(d_model=8, n_layers=1, pscan=False))
    theirs.load_state_dict(ours.state_dict())
    sequences, weights = 3 * torch.randn(2, 5, n_windows, 8)
    outputs = [block(sequences) for block in (ours, theirs)]
    torch.testing.assert_close(*outputs)
    for output in outputs:
        (output * weights).sum().backward()
    for own, other in zip(ours.parameters(), theirs.parameters(), strict=True):
        torch.testing.assert_close(own.grad, other.grad, rtol=1e-3, atol=1e-5)


def test_each_window_reaches_only_its_top_experts():
    torch.manual_seed(0)
    layer, sequences, seen = SparseExperts(4, 4, 2), torch.randn(3, 5, 4), []
    preference = layer.router(sequences).softmax(dim=2)
    gates = preference * (preference >= preference.sort(dim=2).values[..., 2:3])
    dense = sum(gates[..., i, None] * expert(sequences) for i, expert in enumerate(layer.experts))
    for expert in layer.experts:
        expert.register_forward_hook(lambda _, inputs, __: seen.append(len(inputs[0])))
    torch.testing.assert_close(layer(sequences)[0], dense)
    assert sum(seen) == 2 * 3 * 5


def test_the_balancing_loss_evens_out_a_collapsed_router():
    torch.manual_seed(0)
    layer, sequences = SparseExperts(4, 4, 1), torch.randn(8, 16, 4) + 2
    layer.router.weight.data[0] += 0.5
    assert layer(sequences)[1] > 3
    optimiser = torch.optim.Adam(layer.router.parameters(), 0.03)
    for _ in range(80):
        optimiser.zero_grad()
        layer(sequences)[1].backward()
        optimiser.step()
    assert layer(sequences)[1] < 1.1


def test_the_seed_decides_the_fit_and_the_global_generator_is_left_alone():
    X, y = event_sequences(40, n_windows=5)
    state = torch.get_rng_state()
    first, again, other = (
        MambaMoEClassifier(max_rounds=1, random_state=seed, **SMALL).fit(X, y).decision_function(X)
        for seed in (0, 0, 1)
    )
    assert np.array_equal(first, again)
    assert not np.allclose(first, other)
    assert torch.equal(state, torch.get_rng_state())


def test_training_stops_on_whole_groups_and_keeps_the_best_round():
    X, y = event_sequences(100, n_windows=5, signal=False)
    groups = np.arange(100) % 10
    model = MambaMoEClassifier(patience=2, learning_rate=0.03, **SMALL).fit(X, y, groups=groups)
    held, losses = model.validation_rows_, model.validation_losses_
    assert np.bincount(groups[held])[np.unique(groups[held])].tolist() == [10, 10]
    assert len(losses) == np.argmin(losses) + 3
    kept = -np.log(model.predict_proba(X[held])[np.arange(20), y[held]]).mean()
    assert kept == pytest.approx(min(losses), abs=1e-5)


def test_it_is_a_scikit_learn_classifier():
    model = MambaMoEClassifier(max_rounds=2, learning_rate=0.03, **SMALL)
    rounding = {"check_methods_subset_invariance": "float32 sums vary with the batch's size"}
    rounding["check_methods_sample_order_invariance"] = "and with a trial's place in it"
    check_estimator(model, expected_failed_checks=rounding, on_skip=None)
