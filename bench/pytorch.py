"""Prints the median seconds of PyTorch's fastest way, from host matrix to host result.

Usage: pytorch.py euclidean|manhattan|product|neighbours|correlation FILE ROWS CALLS
FILE holds doubles row by row. CALLS are timed together, in a loop.
"""

import statistics
import sys
import time
from collections.abc import Callable
from functools import partial

import numpy
import torch

Way = Callable[[], object]


def median_seconds(way: Way, calls: int) -> float:
    way()
    times: list[float] = []
    for _ in range(5):
        start = time.perf_counter()
        for _ in range(calls):
            result = way()
        times.append((time.perf_counter() - start) / calls)
        del result  # Off the clock, as in R, which frees it at the next collection.
    return statistics.median(times)


def neighbours(x: torch.Tensor, chunk_rows: int) -> list[torch.Tensor]:
    """The 16 nearest, of which one is the point itself."""
    points = x.cuda()
    chunks = points.split(chunk_rows)
    found = [torch.cdist(chunk, points).topk(16, largest=False) for chunk in chunks]
    return [torch.cat(part).cpu() for part in zip(*found)]


def ways(operation: str, x: torch.Tensor) -> list[Way]:
    if operation == "neighbours":
        return [partial(neighbours, x, rows) for rows in (1024, 4096, 16384)]
    if operation == "correlation":
        return [lambda: torch.corrcoef(x.cuda().T).cpu()]
    if operation == "product":
        y = x.clone()
        return [lambda: (x.cuda() @ y.cuda()).cpu()]
    p = {"euclidean": 2.0, "manhattan": 1.0}[operation]

    def through_cdist() -> torch.Tensor:
        points = x.cuda()
        rows, columns = torch.triu_indices(len(x), len(x), 1, device="cuda")
        return torch.cdist(points, points, p)[rows, columns].cpu()

    return [lambda: torch.pdist(x.cuda(), p).cpu(), through_cdist]


def main(operation: str, file: str, rows: str, calls: str) -> None:
    x = torch.from_numpy(numpy.fromfile(file).reshape(int(rows), -1))
    print(min(median_seconds(way, int(calls)) for way in ways(operation, x)))


if __name__ == "__main__":
    main(*sys.argv[1:])
