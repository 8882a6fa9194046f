"""The two derivatives of log Γ, for kernels."""

import math

from cityrhythm.models.compiled import kernel


@kernel
def digamma(x: float) -> float:
    """ψ(x) for x > 0, to about 1e-11: six steps of ψ(x) = ψ(x + 1) − 1/x, then the asymptotic series."""
    steps = 0.0
    if x < 6.0:
        # 1/x + 1/(x + 5) = (2x + 5) / (x(x + 5)), and likewise for the two inner pairs.
        outer = x * (x + 5.0)
        middle, inner = outer + 4.0, outer + 6.0
        steps = (2.0 * x + 5.0) * (middle * inner + outer * (middle + inner)) / (outer * middle * inner)
        x += 6.0
    inverse = 1.0 / x
    square = inverse * inverse
    series = square * (1 / 12 - square * (1 / 120 - square * (1 / 252 - square * (1 / 240 - square / 132))))
    return math.log(x) - 0.5 * inverse - series - steps


@kernel
def trigamma(x: float) -> float:
    """The derivative of ψ(x), for x > 0."""
    steps = 0.0
    while x < 8.0:
        steps += 1.0 / (x * x)
        x += 1.0
    square = 1.0 / (x * x)
    return steps + 0.5 * square + (1.0 + square * (1 / 6 - square * (1 / 30 - square * (1 / 42 - square / 30)))) / x
