"""The compiled loops. Matrices are C-ordered float32, NaN is missing, and a factor has one column a signature."""

import numpy as np

from cityrhythm.models.compiled import kernel

TILE = 128  # Rows of a factor that are swept together: they fill the vector lanes and stay in the first cache.
LANES = 32
MAX_EXACT_SWEEPS = 1000
EXACT_TOLERANCE = 1e-6


@kernel
def survey(counts: np.ndarray, by_row: np.ndarray, by_column: np.ndarray) -> tuple[float, int]:
    """Count the observed cells of each row and column. Returns their sum of squares, and how many are negative."""
    squares, n_negative = 0.0, 0
    for row in range(counts.shape[0]):
        seen = 0
        for column in range(counts.shape[1]):
            value = np.float64(counts[row, column])
            observed = value == value
            seen += int(observed)
            by_column[column] += observed
            n_negative += int(value < 0)
            squares += value * value if observed else 0.0
        by_row[row] = seen
    return squares, n_negative


@kernel
def fill_missing(counts: np.ndarray, fitted: np.ndarray) -> float:
    """Overwrite `fitted` with the counts wherever those are observed. Returns the squared error there."""
    total = 0.0
    for row in range(counts.shape[0]):
        error = np.float32(0)
        for column in range(counts.shape[1]):
            value, estimate = counts[row, column], fitted[row, column]
            value = value if value == value else estimate
            error += (value - estimate) * (value - estimate)
            fitted[row, column] = value
        total += float(error)
    return total


@kernel
def sum_rows(counts: np.ndarray, fitted: np.ndarray, scale: np.ndarray, sums: np.ndarray) -> None:
    """For each row, over its observed cells times `scale`: Σ(count − fit)², Σcount², Σfit and Σfit²."""
    for row in range(counts.shape[0]):
        error = squares = level = energy = 0.0
        for column in range(counts.shape[1]):
            observed = counts[row, column] == counts[row, column]
            value = counts[row, column] * scale[column] if observed else 0.0
            estimate = fitted[row, column] * scale[column] if observed else 0.0
            error += (value - estimate) * (value - estimate)
            squares += value * value
            level += estimate
            energy += estimate * estimate
        sums[row, 0], sums[row, 1], sums[row, 2], sums[row, 3] = error, squares, level, energy


@kernel
def inner(first: np.ndarray, second: np.ndarray) -> float:
    """Σ first ∘ second, summed in float64."""
    total, left, right = 0.0, first.reshape(-1), second.reshape(-1)
    for cell in range(len(left)):
        total += np.float64(left[cell]) * right[cell]
    return total


@kernel
def column_squares(factor: np.ndarray) -> np.ndarray:
    """Σ factor² down each column. A factor is narrow, so its rows are taken many at a time to fill the vector lanes."""
    cells, rank = factor.reshape(-1), factor.shape[1]
    lanes, squares = np.zeros(LANES * rank), np.zeros(rank)
    for first in range(0, len(cells), len(lanes)):
        chunk = cells[first : first + len(lanes)]
        for lane in range(len(chunk)):
            lanes[lane] += np.float64(chunk[lane]) * chunk[lane]
    for lane in range(len(lanes)):
        squares[lane % rank] += lanes[lane]
    return squares


@kernel
def scale_columns(factor: np.ndarray, scale: np.ndarray) -> np.ndarray:
    """factor · scale, likewise."""
    result, lanes = np.empty_like(factor), np.empty(LANES * len(scale), np.float32)
    for lane in range(len(lanes)):
        lanes[lane] = scale[lane % len(scale)]
    cells, scaled = factor.reshape(-1), result.reshape(-1)
    for first in range(0, len(cells), len(lanes)):
        chunk, target = cells[first : first + len(lanes)], scaled[first : first + len(lanes)]
        for lane in range(len(chunk)):
            target[lane] = chunk[lane] * lanes[lane]
    return result


@kernel
def extrapolate(new: np.ndarray, old: np.ndarray, momentum: float) -> np.ndarray:
    result = np.empty_like(new)
    ahead, now, before = result.reshape(-1), new.reshape(-1), old.reshape(-1)
    for cell in range(len(ahead)):
        value = now[cell] + np.float32(momentum) * (now[cell] - before[cell])
        ahead[cell] = value if value > 0 else np.float32(0)
    return result


@kernel
def sweep(start: np.ndarray, gram: np.ndarray, target: np.ndarray, n_sweeps: int) -> np.ndarray:
    """Coordinate descent from `start` on ½ fᵀ gram f − targetᵀ f with f ≥ 0, for every row f at once."""
    n_rows, rank = start.shape
    padded = (rank + 3) // 4 * 4
    # f[a] = max(0, (target[a] − Σ_{b≠a} gram[a, b] f[b]) / gram[a, a]), with the division done beforehand.
    inverse = np.zeros(rank, np.float32)
    coupling = np.zeros((rank, padded), np.float32)
    for a in range(rank):
        inverse[a] = 1 / gram[a, a] if gram[a, a] > 1e-20 else 0
        for b in range(rank):
            coupling[a, b] = gram[a, b] * inverse[a] if a != b else 0
    factor, alone = np.zeros((padded, TILE), np.float32), np.zeros((rank, TILE), np.float32)
    value, result = np.zeros(TILE, np.float32), np.empty((n_rows, rank), np.float32)
    for first in range(0, n_rows, TILE):
        width = min(TILE, n_rows - first)
        for row in range(width):
            for a in range(rank):
                factor[a, row], alone[a, row] = start[first + row, a], target[first + row, a] * inverse[a]
        for _ in range(n_sweeps):
            _sweep_tile(factor, coupling, alone, value)
        for row in range(width):
            for a in range(rank):
                result[first + row, a] = factor[a, row]
    return result


@kernel
def _sweep_tile(factor: np.ndarray, coupling: np.ndarray, alone: np.ndarray, value: np.ndarray) -> None:
    width = len(value)
    for a in range(len(alone)):
        for row in range(width):
            value[row] = alone[a, row]
        for four in range(len(factor) // 4):
            b = 4 * four
            c0, c1, c2, c3 = coupling[a, b], coupling[a, b + 1], coupling[a, b + 2], coupling[a, b + 3]
            f0, f1, f2, f3 = factor[b], factor[b + 1], factor[b + 2], factor[b + 3]
            for row in range(width):
                value[row] -= c0 * f0[row] + c1 * f1[row] + c2 * f2[row] + c3 * f3[row]
        for row in range(width):
            factor[a, row] = value[row] if value[row] > 0 else np.float32(0)


@kernel
def solve_rows(
    observed: np.ndarray, basis: np.ndarray, whole: np.ndarray, penalty: np.ndarray, target: np.ndarray
) -> np.ndarray:
    """Each row's exact non-negative least squares over its own observed cells, in float64.

    `whole` is basisᵀ basis, and `target` is the row, with 0 for missing, times `basis`.
    """
    n_rows, rank = target.shape
    result = np.zeros((n_rows, rank))
    gram, included = np.zeros((rank, rank)), np.zeros(len(basis), np.bool_)
    for row in range(n_rows):
        _move_gram(gram, included, observed[row], basis, whole)
        _descend(gram, penalty, target[row], result[row])
    return result


@kernel
def _move_gram(
    gram: np.ndarray, included: np.ndarray, wanted: np.ndarray, basis: np.ndarray, whole: np.ndarray
) -> None:
    """Make `gram` cover the wanted cells. Gaps persist, so the last row's is often a nearer start than all or none."""
    n_cells, rank = basis.shape
    n_wanted = n_changed = 0
    for cell in range(n_cells):
        n_wanted += wanted[cell]
        n_changed += wanted[cell] != included[cell]
    if min(n_wanted, n_cells - n_wanted) <= n_changed:
        from_all = 2 * n_wanted > n_cells
        included[:] = from_all
        for a in range(rank):
            for b in range(rank):
                gram[a, b] = whole[a, b] if from_all else 0.0
    for cell in range(n_cells):
        if wanted[cell] != included[cell]:
            included[cell] = wanted[cell]
            for a in range(rank):
                weight = basis[cell, a] if wanted[cell] else -basis[cell, a]
                if weight != 0:
                    for b in range(rank):
                        gram[a, b] += weight * basis[cell, b]


@kernel
def _descend(gram: np.ndarray, penalty: np.ndarray, target: np.ndarray, solution: np.ndarray) -> None:
    rank = len(target)
    slope = target.copy()
    for _ in range(MAX_EXACT_SWEEPS):
        moved = size = 0.0
        for a in range(rank):
            curvature = gram[a, a] + penalty[a, a]
            if curvature <= 0 or (target[a] <= 0 and penalty[a, a] == 0):  # Nothing speaks for this signature.
                continue
            change = max(slope[a] / curvature, -solution[a])
            if change != 0:
                solution[a] += change
                for b in range(rank):
                    slope[b] -= change * (gram[a, b] + penalty[a, b])
            moved += curvature * change * change
            size += curvature * solution[a] * solution[a]
        if moved <= EXACT_TOLERANCE**2 * size:
            break
