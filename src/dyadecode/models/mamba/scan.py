"""Mamba's selective scan as one fused loop, for the CPU.

For each trial, state h[t] = exp(delta[t] A) h[t-1] + B[t] u[t] and output y[t] = C[t] · h[t].
mambapy's parallel scan suits a GPU; on a CPU its passes over the states dominate training.
"""

from typing import Any

import numpy as np
import torch

from dyadecode.evaluate.data import Matrix
from dyadecode.runtime.kernels import kernel


class FusedScan(torch.autograd.Function):
    """``apply(u, delta, A, B, C)``, all float32.

    u, delta and the output are (trials, windows, width); A is (states, width); B and C are
    (trials, windows, states). The width comes last so that the inner loops vectorise.
    """

    @staticmethod
    def forward(ctx: Any, *inputs: Any) -> Any:
        inputs = tuple(tensor.contiguous() for tensor in inputs)
        u, delta, A, B, C = inputs
        decay = (delta[:, :, None, :] * A).exp_()
        ctx.save_for_backward(decay, *inputs)
        return torch.from_numpy(_scan(*_arrays(decay, u, B, C)))

    @staticmethod
    def backward(ctx: Any, *gradient: Any) -> Any:
        return tuple(map(torch.from_numpy, _gradients(*_arrays(*gradient, *ctx.saved_tensors))))


def _arrays(*tensors: Any) -> list[Matrix]:
    return [tensor.detach().contiguous().numpy() for tensor in tensors]


@kernel
def _scan(decay: Matrix, u: Matrix, B: Matrix, C: Matrix) -> Matrix:
    trials, windows, states, width = decay.shape
    y = np.zeros_like(u)
    for i in range(trials):
        h = np.zeros((states, width), np.float32)
        for t in range(windows):
            for n in range(states):
                b, c = B[i, t, n], C[i, t, n]
                for d in range(width):
                    state = decay[i, t, n, d] * h[n, d] + b * u[i, t, d]
                    h[n, d] = state
                    y[i, t, d] += c * state
    return y


@kernel
def _gradients(
    dy: Matrix, decay: Matrix, u: Matrix, delta: Matrix, A: Matrix, B: Matrix, C: Matrix
) -> tuple[Matrix, Matrix, Matrix, Matrix, Matrix]:
    trials, windows, states, width = decay.shape
    du, ddelta, dA = np.zeros_like(u), np.zeros_like(delta), np.zeros_like(A)
    dB, dC = np.zeros_like(B), np.zeros_like(C)
    # One trial's states fit in the cache, so computing them again beats storing them all.
    h = np.zeros((windows + 1, states, width), np.float32)
    for i in range(trials):
        for t in range(windows):
            for n in range(states):
                b = B[i, t, n]
                for d in range(width):
                    h[t + 1, n, d] = decay[i, t, n, d] * h[t, n, d] + b * u[i, t, d]
        dh = np.zeros((states, width), np.float32)
        for t in range(windows - 1, -1, -1):
            for n in range(states):
                b, c = B[i, t, n], C[i, t, n]
                db, dc = np.float32(0), np.float32(0)
                for d in range(width):
                    total = dh[n, d] + c * dy[i, t, d]
                    db += total * u[i, t, d]
                    dc += dy[i, t, d] * h[t + 1, n, d]
                    du[i, t, d] += b * total
                    dh[n, d] = total * decay[i, t, n, d]
                dB[i, t, n], dC[i, t, n] = db, dc
                for d in range(width):
                    dexponent = dh[n, d] * h[t, n, d]
                    ddelta[i, t, d] += dexponent * A[n, d]
                    dA[n, d] += dexponent * delta[i, t, d]
    return du, ddelta, dA, dB, dC
