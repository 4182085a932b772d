"""Prints the seconds that a library takes to find each point's 16 nearest, on all threads.

Usage: cpu_neighbours.py scikit|faiss|scipy FILE ROWS
FILE holds doubles row by row. faiss computes in floats, and is given floats.
"""

import sys
import time
from collections.abc import Callable

import numpy


def search_of(library: str, x: numpy.ndarray) -> Callable[[], object]:
    if library == "scipy":
        from scipy.spatial import KDTree

        return lambda: KDTree(x).query(x, 16, workers=-1)
    if library == "faiss":
        import faiss

        floats = x.astype(numpy.float32)
        index = faiss.IndexFlatL2(x.shape[1])
        index.add(floats)
        return lambda: index.search(floats, 16)
    from sklearn.neighbors import NearestNeighbors

    return lambda: NearestNeighbors(n_neighbors=16, algorithm="brute").fit(x).kneighbors(x)


def main(library: str, file: str, rows: str) -> None:
    search = search_of(library, numpy.fromfile(file).reshape(int(rows), -1))
    start = time.perf_counter()
    search()
    print(time.perf_counter() - start)


if __name__ == "__main__":
    main(*sys.argv[1:])
