"""Prints the seconds of scikit-bio's PERMANOVA with 999 permutations, by scikit-bio-binaries.

Usage: scikit_bio.py FILE SIZE

The file has doubles: the F ratio to expect, the group of each of SIZE points, and R's `dist`.
"""

import statistics
import sys
import timeit

import numpy as np
from scipy.spatial.distance import squareform
from skbio import DistanceMatrix
from skbio.binaries import available
from skbio.stats.distance import permanova


def main(file: str, size: str) -> None:
    assert available(), "scikit-bio-binaries is not installed"
    expected, groups, packed = np.split(np.fromfile(file), [1, 1 + int(size)])
    distances = DistanceMatrix(squareform(packed).astype(np.float32))
    assert abs(permanova(distances, groups, permutations=9)["test statistic"] / expected[0] - 1) < 0.01
    times = timeit.repeat(lambda: permanova(distances, groups, permutations=999), number=1, repeat=3)
    print(statistics.median(times))


if __name__ == "__main__":
    main(*sys.argv[1:])
