"""Reads the sparse matrices that bench/parts/python.R writes."""

import numpy


def read_csc(file: str) -> tuple[numpy.ndarray, numpy.ndarray, numpy.ndarray, tuple[int, int]]:
    """The starts, indices, values and shape."""
    with open(file, "rb") as stream:
        rows, columns = numpy.fromfile(stream, numpy.int32, 2).tolist()
        starts = numpy.fromfile(stream, numpy.int32, columns + 1)
        indices = numpy.fromfile(stream, numpy.int32, starts[-1])
        return starts, indices, numpy.fromfile(stream), (rows, columns)
