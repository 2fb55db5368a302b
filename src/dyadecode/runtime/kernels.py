"""One way to compile Numba kernels."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile on first use and cache on disk (in the user's cache if the install is read-only).

    Kernels use one thread and release the GIL: the task map owns all parallelism. Sums may be
    reordered so that loops vectorise, but NaN and infinity keep their meaning.
    """
    compiler = numba.njit(
        cache=True, nogil=True, error_model="numpy", fastmath={"reassoc", "contract", "nsz"}
    )
    return cast(Function, compiler(function))
