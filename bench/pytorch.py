"""Prints the median seconds of PyTorch's fastest way, from host matrix to host result.

Usage: pytorch.py OPERATION FILE ROWS CALLS
OPERATION is euclidean, manhattan, product, half-euclidean, half-cosine, power, correlation or overlap.
FILE holds doubles row by row. CALLS are timed together, in a loop.

Or: pytorch.py components FILE, for a sparse matrix.
"""

import statistics
import sys
import time
from collections.abc import Callable
from functools import partial

import numpy
import torch
from csc_file import read_csc

Way = Callable[[], object]
TILE_ROWS = 65536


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


def neighbours(x: torch.Tensor, by_cosine: bool, chunk_rows: int) -> list[torch.Tensor]:
    """The 16 nearest, of which one is the point itself, in half precision and so not exactly."""
    points = x.cuda()
    points = (torch.nn.functional.normalize(points) if by_cosine else points).half()
    starts = points.square().sum(1) / -2
    found = [
        (chunk @ points.T if by_cosine else torch.addmm(starts, chunk, points.T)).topk(16)
        for chunk in points.split(chunk_rows)
    ]
    return [torch.cat(part).cpu() for part in zip(*found)]


def power_steps(a: torch.Tensor) -> torch.Tensor:
    v = torch.ones(len(a), 1, dtype=a.dtype, device=a.device)
    for _ in range(1000):
        v = a @ v
        v = v / torch.sqrt(torch.sum(v**2))
    return v.cpu()


def overlap(x: torch.Tensor) -> torch.Tensor:
    """The signed topological overlap of the columns, in an unsigned network of the power 6."""
    r = torch.corrcoef(x.cuda().T).fill_diagonal_(0)
    a = r.sign() * r.pow(6)
    k = a.abs().sum(0)
    denominators = torch.minimum(k[:, None], k) + 1 - a.abs()
    return (torch.addmm(a, a, a).abs_() / denominators).fill_diagonal_(1).cpu()


def ways(operation: str, x: torch.Tensor) -> list[Way]:
    if operation.startswith("half"):
        return [partial(neighbours, x, "cosine" in operation, rows) for rows in (1024, 4096, 16384)]
    if operation == "power":
        return [partial(power_steps, x.cuda())]
    if operation == "correlation":
        return [lambda: torch.corrcoef(x.cuda().T).cpu()]
    if operation == "overlap":
        return [partial(overlap, x)]
    if operation == "product":
        y = x.clone()
        return [lambda: (x.cuda() @ y.cuda()).cpu()]
    p = {"euclidean": 2.0, "manhattan": 1.0}[operation]

    def through_cdist() -> torch.Tensor:
        points = x.cuda()
        rows, columns = torch.triu_indices(len(x), len(x), 1, device="cuda")
        return torch.cdist(points, points, p)[rows, columns].cpu()

    return [lambda: torch.pdist(x.cuda(), p).cpu(), through_cdist]


def components(parts: list[torch.Tensor], shape: tuple[int, int]) -> list[torch.Tensor]:
    """50 principal components of a matrix in CSR form, by the cross product of dense tiles."""
    starts, indices, values = (part.cuda() for part in parts)
    rows, columns = shape

    def tile(first: int) -> torch.Tensor:
        end = min(first + TILE_ROWS, rows)
        own = slice(int(parts[0][first]), int(parts[0][end]))
        tops = starts[first : end + 1] - starts[first]
        size = (end - first, columns)
        return torch.sparse_csr_tensor(tops, indices[own], values[own], size).to_dense()

    gram = torch.zeros(columns, columns, dtype=torch.float64, device="cuda")
    means = torch.zeros_like(gram[0])
    for first in range(0, rows, TILE_ROWS):
        dense = tile(first)
        gram.addmm_(dense.T, dense)
        means += dense.sum(0) / rows
    axes = torch.linalg.eigh(gram - rows * torch.outer(means, means))[1][:, -50:]
    x = torch.sparse_csr_tensor(starts, indices, values, shape)
    return [(x @ axes - means @ axes).cpu(), axes.cpu()]


def time_components(file: str) -> float:
    """The conversion to CSR form is left off the clock."""
    *arrays, shape = read_csc(file)
    x = torch.sparse_csc_tensor(*map(torch.from_numpy, arrays), shape).cuda().to_sparse_csr().cpu()
    parts = [x.crow_indices().int(), x.col_indices().int(), x.values()]
    return median_seconds(partial(components, parts, shape), 1)


def main(operation: str, file: str, rows: str = "", calls: str = "") -> None:
    if operation == "components":
        print(time_components(file))
        return
    x = torch.from_numpy(numpy.fromfile(file).reshape(int(rows), -1))
    print(min(median_seconds(way, int(calls)) for way in ways(operation, x)))


if __name__ == "__main__":
    main(*sys.argv[1:])
