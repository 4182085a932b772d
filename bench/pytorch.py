"""Prints the median seconds of PyTorch's fastest way, from host matrix to host result.

Usage: pytorch.py euclidean|manhattan|product FILE ROWS, where FILE holds doubles row by row.
"""

import statistics
import sys
import time
from collections.abc import Callable

import numpy
import torch

Way = Callable[[], torch.Tensor]


def median_seconds(way: Way) -> float:
    """After a warm-up, at least five calls, and as many as fit in half a second."""
    way()
    times: list[float] = []
    while len(times) < 5 or sum(times) < 0.5:
        start = time.perf_counter()
        result = way()
        times.append(time.perf_counter() - start)
        del result
    return statistics.median(times)


def ways(operation: str, x: torch.Tensor) -> list[Way]:
    if operation == "product":
        y = x.clone()
        return [lambda: (x.cuda() @ y.cuda()).cpu()]
    p = {"euclidean": 2.0, "manhattan": 1.0}[operation]

    def through_cdist() -> torch.Tensor:
        points = x.cuda()
        rows, columns = torch.triu_indices(len(x), len(x), 1, device="cuda")
        return torch.cdist(points, points, p)[rows, columns].cpu()

    return [lambda: torch.pdist(x.cuda(), p).cpu(), through_cdist]


def main(operation: str, file: str, rows: str) -> None:
    x = torch.from_numpy(numpy.fromfile(file).reshape(int(rows), -1))
    print(min(median_seconds(way) for way in ways(operation, x)))


if __name__ == "__main__":
    main(*sys.argv[1:])
