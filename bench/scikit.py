"""Prints the seconds that scikit-learn takes to find 16 cosine neighbours of the first rows.

Usage: scikit.py QUERIES FILE
"""

import sys
import time

from csc_file import read_csc
from scipy.sparse import csc_matrix
from sklearn.neighbors import NearestNeighbors


def main(queries: str, file: str) -> None:
    starts, indices, values, shape = read_csc(file)
    x = csc_matrix((values, indices, starts), shape).tocsr()
    start = time.perf_counter()
    search = NearestNeighbors(n_neighbors=16, metric="cosine", n_jobs=-1).fit(x)
    search.kneighbors(x[: int(queries)])
    print(time.perf_counter() - start)


if __name__ == "__main__":
    main(*sys.argv[1:])
