"""Prints the seconds that scikit-learn takes for the silhouettes of points.

Usage: scikit_silhouette.py FILE ROWS
FILE holds doubles row by row: a point's cluster, and then its coordinates.
"""

import sys
import time

import numpy
from sklearn.metrics import silhouette_samples


def main(file: str, rows: str) -> None:
    table = numpy.fromfile(file).reshape(int(rows), -1)
    points = numpy.ascontiguousarray(table[:, 1:])
    start = time.perf_counter()
    silhouette_samples(points, table[:, 0].astype(int))
    print(time.perf_counter() - start)


if __name__ == "__main__":
    main(*sys.argv[1:])
