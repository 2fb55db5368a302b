"""Mamba with a mixture of experts, as a scikit-learn classifier."""

import copy
import math
from collections.abc import Iterator
from contextlib import contextmanager
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_consistent_length, check_random_state, check_scalar
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy

from dyadecode.evaluate.data import Matrix, Rows, Values
from dyadecode.models.mamba.network import Layer, Network, Tensor

_FEWEST_STEPS_PER_ROUND = 10
_MOST_STEPS_PER_ROUND = 40


class MambaMoEClassifier(ClassifierMixin, BaseEstimator):
    """Classify each trial from its sequence of windows.

    A linear projection feeds layers of Mamba (Gu and Dao, 2023) and sparse experts; a linear output
    reads their mean plus their maximum over time. Training goes in rounds of one pass over the
    trials (but 10 to 40 batches), and keeps the round with the lowest loss on held-out groups.

    Parameters
    ----------
    layout : array of int, shape (windows, features) | None
        The column of `X` that holds each feature of each window; -1 where there is none. Without
        it, `X` is (trials, windows, features), or two-dimensional for a single window.
        Features should be standardised.
    width, n_layers, n_states : int
        The size of the projection, the number of layers and the size of Mamba's state.
    n_experts, top_k : int
        The experts in each layer, and how many of them see each window.
    balance : float
        The weight of the loss that spreads windows evenly over the experts.
    noise : float
        The standard deviation of fresh noise added to the features at each training step, which
        keeps the network from memorising trials.
    learning_rate, weight_decay, batch_size
        For AdamW.
    max_rounds, patience : int
        Training stops after `max_rounds`, or after `patience` rounds without a lower loss.
    validation_fraction : float
        The share of the groups that is held out to decide when to stop.
    device : str
        A PyTorch device. "auto" is a CUDA GPU when there is one, or else the CPU.
    random_state : int | RandomState | None

    Attributes
    ----------
    classes_ : ndarray, shape (2,)
    network_ : torch.nn.Module
    validation_rows_ : ndarray of int
        The rows that were held out.
    validation_losses_ : list of float
        Their loss after each round.
    """

    def __init__(
        self,
        layout: ArrayLike | None = None,
        *,
        width: int = 32,
        n_layers: int = 2,
        n_states: int = 16,
        n_experts: int = 4,
        top_k: int = 2,
        balance: float = 0.01,
        noise: float = 0.7,
        learning_rate: float = 0.003,
        weight_decay: float = 0.01,
        batch_size: int = 32,
        max_rounds: int = 40,
        patience: int = 10,
        validation_fraction: float = 0.2,
        device: str = "auto",
        random_state: Any = 0,
    ) -> None:
        self.layout = layout
        self.width = width
        self.n_layers = n_layers
        self.n_states = n_states
        self.n_experts = n_experts
        self.top_k = top_k
        self.balance = balance
        self.noise = noise
        self.learning_rate = learning_rate
        self.weight_decay = weight_decay
        self.batch_size = batch_size
        self.max_rounds = max_rounds
        self.patience = patience
        self.validation_fraction = validation_fraction
        self.device = device
        self.random_state = random_state

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        tags.input_tags.three_d_array = True
        return tags

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Train, holding out whole `groups` (such as dyads) to decide when to stop.

        Without two groups, the last trials of each class are held out.
        """
        self._check_settings()
        X, y = validate_data(self, X, y, dtype=np.float32, allow_nd=True)
        check_consistent_length(y, groups)
        check_classification_targets(y)
        self.classes_, labels = np.unique(y, return_inverse=True)
        if len(self.classes_) != 2:
            raise ValueError(
                f"Only binary classification is supported; y has {len(self.classes_)} class(es)."
            )
        random = check_random_state(self.random_state)
        self.validation_rows_ = _hold_out(labels, groups, self.validation_fraction, random)
        sequences = self._sequences(X)
        device = self._device()
        with _one_thread(), torch.random.fork_rng([] if device.type == "cpu" else None):
            torch.manual_seed(random.randint(2**31))
            layers = [
                Layer(self.width, self.n_states, self.n_experts, self.top_k)
                for _ in range(self.n_layers)
            ]
            self.network_ = Network(sequences.shape[2], self.width, layers).to(device)
            self._train(sequences, torch.tensor(labels, dtype=torch.float32), random)
        return self

    def decision_function(self, X: ArrayLike) -> Values:
        """Return the log odds of ``classes_[1]``, shape (trials,)."""
        check_is_fitted(self)
        X = validate_data(self, X, dtype=np.float32, allow_nd=True, reset=False)
        with _one_thread():
            return np.asarray(self._logits(self._sequences(X)).numpy(), dtype=np.float64)

    def predict_proba(self, X: ArrayLike) -> Values:
        """Return the probability of each class, shape (trials, 2)."""
        return np.asarray(expit(self.decision_function(X)[:, None] * [-1, 1]))

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """Return the likelier class of each trial."""
        second = self.decision_function(X) > 0
        return np.asarray(self.classes_[second.astype(int)])

    def _check_settings(self) -> None:
        sizes = ("width", "n_layers", "n_states", "n_experts", "batch_size")
        for name in (*sizes, "max_rounds", "patience"):
            check_scalar(getattr(self, name), name, Integral, min_val=1)
        check_scalar(self.top_k, "top_k", Integral, min_val=1, max_val=self.n_experts)
        check_scalar(self.balance, "balance", Real, min_val=0)
        check_scalar(self.validation_fraction, "validation_fraction", Real, min_val=0, max_val=0.5)

    def _device(self) -> Any:
        if self.device == "auto":
            return torch.device("cuda" if torch.cuda.is_available() else "cpu")
        return torch.device(self.device)

    def _sequences(self, X: Any) -> Tensor:
        sequences: Matrix = X if X.ndim == 3 else X[:, None, :]
        if self.layout is not None:
            layout = np.asarray(self.layout)
            sequences = np.where(layout >= 0, X.take(layout, axis=1), np.float32(0))
        return torch.from_numpy(np.require(sequences, requirements=["C", "W"]))

    def _train(self, sequences: Tensor, labels: Tensor, random: np.random.RandomState) -> None:
        held = self.validation_rows_
        rows = np.setdiff1d(np.arange(len(labels)), held)
        steps = math.ceil(len(rows) / self.batch_size)
        steps = min(max(steps, _FEWEST_STEPS_PER_ROUND), _MOST_STEPS_PER_ROUND)
        batches = _batches(rows, self.batch_size, random)
        optimiser = torch.optim.AdamW(
            self.network_.parameters(),
            self.learning_rate,
            weight_decay=self.weight_decay,
            fused=True,
        )
        self.validation_losses_: list[float] = []
        for finished in range(self.max_rounds):
            self.network_.train()
            for _ in range(steps):
                batch = next(batches)
                self._step(optimiser, sequences[batch], labels[batch])
            loss = cross_entropy(self._logits(sequences[held]), labels[held])
            self.validation_losses_.append(loss.nan_to_num(math.inf).item())
            best_round = np.argmin(self.validation_losses_)
            if best_round == finished:
                best = copy.deepcopy(self.network_.state_dict())
            elif finished - best_round >= self.patience:
                break
        self.network_.load_state_dict(best)

    def _step(self, optimiser: Any, sequences: Tensor, labels: Tensor) -> None:
        device = self.network_.head.weight.device
        sequences = sequences.to(device)
        logits, imbalance = self.network_(sequences + self.noise * torch.randn_like(sequences))
        optimiser.zero_grad()
        (cross_entropy(logits, labels.to(device)) + self.balance * imbalance).backward()
        torch.nn.utils.clip_grad_norm_(self.network_.parameters(), 1.0, foreach=True)
        optimiser.step()

    def _logits(self, sequences: Tensor) -> Tensor:
        device = self.network_.head.weight.device
        self.network_.eval()
        with torch.no_grad():
            batches = sequences.split(self.batch_size)
            return torch.cat([self.network_(batch.to(device))[0].cpu() for batch in batches])


def _hold_out(
    labels: Rows, groups: ArrayLike | None, fraction: float, random: np.random.RandomState
) -> Rows:
    """Choose whole groups, or failing that the last trials of each class."""
    names = np.unique([] if groups is None else groups)
    if len(names) > 1:
        chosen = random.choice(names, max(1, round(fraction * len(names))), replace=False)
        held = np.isin(np.asarray(groups), chosen)
        if np.ptp(labels[~held]):
            return np.flatnonzero(held)
    classes = [np.flatnonzero(labels == label) for label in (0, 1)]
    last = [rows[-max(1, round(fraction * len(rows))) :] for rows in classes if len(rows) > 1]
    if not last:
        raise ValueError("Early stopping needs at least three trials.")
    return np.sort(np.concatenate(last))


def _batches(rows: Rows, size: int, random: np.random.RandomState) -> Iterator[Rows]:
    while True:
        yield from np.array_split(random.permutation(rows), math.ceil(len(rows) / size))


@contextmanager
def _one_thread() -> Iterator[None]:
    """Keep sums in one order whatever the machine; the task map owns all parallelism."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)
