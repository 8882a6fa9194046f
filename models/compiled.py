"""The one way that numba kernels are compiled."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, cast

import numba

# Everything in fastmath but the promise that NaN and infinity never occur.
_FAST_MATH = {"reassoc", "contract", "arcp", "nsz", "afn"}


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a serial kernel that releases the GIL, so that threads and Dask workers can run it side by side."""
    # A kernel that is not inlined exists in two copies that round differently, and a first run would use the other one.
    compiled = numba.njit(nogil=True, fastmath=_FAST_MATH, error_model="numpy", forceinline=True)(function)
    with suppress(RuntimeError):  # No cache folder is writable: compile in each process instead.
        compiled.enable_caching()
    return cast(Function, compiled)
