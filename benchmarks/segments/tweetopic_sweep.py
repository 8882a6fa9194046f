"""Prints the seconds that one sweep of tweetopic's DMM takes. Runs in tweetopic's environment: COUNTS.npz TABLES."""

import sys
import time

from scipy import sparse
from tweetopic import DMM


def fit_seconds(counts: sparse.csr_matrix, n_sweeps: int) -> float:
    started = time.perf_counter()
    DMM(int(sys.argv[2]), n_iterations=n_sweeps, alpha=0.01, beta=0.01, random_state=0).fit(counts)
    return time.perf_counter() - started


if __name__ == "__main__":
    counts = sparse.csr_matrix(sparse.load_npz(sys.argv[1]))
    fit_seconds(counts[:100], 1)  # Compiles.
    print(fit_seconds(counts, 1) - fit_seconds(counts, 0))
