"""The network: Mamba blocks that read the windows in order, each followed by sparse experts."""

from typing import Any, TypeAlias

import torch
from mambapy.mamba import MambaBlock, MambaConfig, RMSNorm
from torch import nn

from dyadecode.models.mamba.scan import FusedScan

Tensor: TypeAlias = Any


class Mixer(MambaBlock):
    """mambapy's Mamba block, with the same scan computed faster where it runs on a CPU."""

    def selective_scan(
        self, x: Tensor, delta: Tensor, A: Tensor, B: Tensor, C: Tensor, D: Tensor
    ) -> Tensor:
        if x.device.type != "cpu":
            return super().selective_scan(x, delta, A, B, C, D)
        return FusedScan.apply(delta * x, delta, A.T, B, C) + D * x


class SparseExperts(nn.Module):
    """Send each window to the `top_k` experts that a router prefers (Shazeer et al., 2017)."""

    def __init__(self, width: int, n_experts: int, top_k: int) -> None:
        super().__init__()
        self.top_k = top_k
        self.router = nn.Linear(width, n_experts, bias=False)
        self.experts = nn.ModuleList(
            nn.Sequential(nn.Linear(width, 2 * width), nn.SiLU(), nn.Linear(2 * width, width))
            for _ in range(n_experts)
        )

    def forward(self, sequences: Tensor) -> tuple[Tensor, Tensor]:
        """Return the experts' weighted outputs, and the imbalance of their load (1 when even)."""
        windows = sequences.flatten(0, 1)
        preference = self.router(windows).softmax(dim=1)
        weights, chosen = preference.topk(self.top_k, dim=1)
        output = torch.zeros_like(windows)
        imbalance = windows.new_zeros(())
        for index, expert in enumerate(self.experts):
            rows, rank = torch.where(chosen == index)
            answer = expert(windows.index_select(0, rows)) * weights[rows, rank, None]
            output.index_add_(0, rows, answer)
            imbalance = imbalance + len(rows) / chosen.numel() * preference[:, index].mean()
        return output.view_as(sequences), imbalance * len(self.experts)


class Layer(nn.Module):
    """Mamba, then experts, each normalised beforehand and added to its input."""

    def __init__(self, width: int, n_states: int, n_experts: int, top_k: int) -> None:
        super().__init__()
        self.mixer_norm, self.experts_norm = RMSNorm(width), RMSNorm(width)
        self.mixer = Mixer(MambaConfig(d_model=width, n_layers=1, d_state=n_states))
        self.experts = SparseExperts(width, n_experts, top_k)

    def forward(self, sequences: Tensor) -> tuple[Tensor, Tensor]:
        sequences = sequences + self.mixer(self.mixer_norm(sequences))
        answer, imbalance = self.experts(self.experts_norm(sequences))
        return sequences + answer, imbalance


class Network(nn.Module):
    """Map (trials, windows, features) to one logit a trial, and the layers' mean imbalance."""

    def __init__(self, n_features: int, width: int, layers: list[Layer]) -> None:
        super().__init__()
        self.embed = nn.Linear(n_features, width)
        self.layers = nn.ModuleList(layers)
        self.head = nn.Linear(width, 1)

    def forward(self, sequences: Tensor) -> tuple[Tensor, Tensor]:
        hidden = self.embed(sequences)
        imbalances = []
        for layer in self.layers:
            hidden, imbalance = layer(hidden)
            imbalances.append(imbalance)
        # The mean alone dilutes a brief event until training cannot find it.
        pooled = hidden.mean(dim=1) + hidden.amax(dim=1)
        return self.head(pooled)[:, 0], torch.stack(imbalances).mean()
