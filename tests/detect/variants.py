"""Two small simulators whose streams have rare legitimate paths."""

import numpy as np
import polars as pl

from astray.data.routes import TIME, Routes


def backups(seed, exponent, size=4000, anomalies=60):
    """Each stream has twelve paths through three transit networks, whose popularity falls as a power."""
    random, streams = np.random.default_rng(seed), []
    for source, target in np.ndindex(8, 4):
        transits = 16 + random.permutation(10)
        paths = [
            [_name(source, router) for router in (0, 1, 2 + rank % 2)]
            + [_name(transits[rank // 4], 10 * hop + random.integers(3)) for hop in range(4)]
            + [_name(10 + target, random.integers(2)), _name(10 + target, 9)]
            for rank in range(12)
        ]
        streams.append(paths)
    return _measured(random, streams, np.arange(1.0, 13) ** -exponent, size, anomalies)


def shortest_paths(seed, exponent, size=4000, anomalies=60):
    """A stream's paths are the shortest in a random graph, under thirty draws of the links' lengths."""
    import scipy.sparse as sp
    from scipy.sparse.csgraph import dijkstra

    random, routers = np.random.default_rng(seed), 300
    ends = np.repeat(np.arange(routers), 2), (np.repeat(np.arange(routers), 2) + 1) % routers
    ends[1][::2] = (ends[1][::2] + random.integers(1, 40, routers)) % routers
    streams = [[] for _ in range(20)]
    for _ in range(30):
        graph = sp.csr_array((random.lognormal(0, 0.5, 2 * routers), ends), (routers, routers))
        before = dijkstra(graph, directed=False, indices=np.arange(5) * 9, return_predecessors=True)[1]
        for stream, paths in enumerate(streams):
            path = [140 + 11 * (stream // 5)]
            while (router := before[stream % 5, path[0]]) >= 0:
                path.insert(0, router)
            paths.append([_name(router // 6, router % 6) for router in path])
    return _measured(random, streams, np.arange(1.0, 31) ** -exponent, size, anomalies)


def _name(network, router):
    return f"198.18.{network}.{router}"


def _measured(random, streams, weights, size, anomalies):
    """The routes, and which are anomalies: random routers, detours and strangers, in the last third."""
    routers = sorted({hop for paths in streams for path in paths for hop in path})
    labels = np.isin(np.arange(size), random.choice(np.arange(size * 2 // 3, size), anomalies, replace=False))
    rows = []
    for row, rank in enumerate(random.choice(len(weights), size, p=weights / weights.sum())):
        path = streams[row % len(streams)][rank]
        ends = path[0], path[-1]
        if labels[row]:
            at, known = random.integers(1, len(path) - 1), random.choice(routers, 9).tolist()
            strangers = [f"198.19.{random.integers(256)}.{random.integers(256)}" for _ in range(3)]
            changed = (path[:at] + hops + path[at + 1 :] for hops in (known[:2], strangers))
            path = [known, *changed][random.integers(3)]
        rows.append((*ends, " ".join("*" if random.random() < 0.02 else hop for hop in path)))
    frame = pl.DataFrame(rows, ["source", "target", "hops"], orient="row")
    times = (pl.int_range(size) * 60 + 1_700_000_000) * 1_000_000
    return Routes.from_columns(frame.with_columns(time=times.cast(TIME))), labels
