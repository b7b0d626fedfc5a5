"""The time that the default detector takes to fit and score, beside its peers."""

import multiprocessing
import time

from astray.data.routes import Routes
from astray.simulate.campaigns import Campaign
from benchmarks import route_cases as cases
from benchmarks.harness import figure, seconds, speedup

# A peer is stopped once it has taken this many times as long.
PATIENCE = 15


def time_peer(peer, matrix, pipe):
    peer(matrix[:100])
    pipe.send(None)
    start = time.perf_counter()
    peer(matrix)
    pipe.send(time.perf_counter() - start)


def compare(name, routes, peers):
    ours = seconds(lambda: cases.detect(Routes(routes.frame)))
    context = multiprocessing.get_context("spawn")
    for peer, target in peers.items():
        results, pipe = context.Pipe(duplex=False)
        process = context.Process(target=time_peer, args=(peer, cases.peer_matrix(routes), pipe))
        process.start()
        pipe.close()
        results.recv()
        title = f"Fit and score {name}, against {peer.__name__.replace('_', ' ')}"
        if results.poll(PATIENCE * ours):
            speedup(title, ours, results.recv(), target)
        else:
            figure(title, f"over {PATIENCE}x", f"{target}x", f"{ours:.3g} s; the peer was stopped")
        process.terminate()
        process.join()


def main():
    slow = {cases.one_class_svm: 10, cases.nearest_neighbour: 10}
    compare("PlanetLab", cases.read(cases.CAMPAIGNS["PlanetLab"]), slow | {cases.isolation_forest: 1})
    compare(
        "200,000 distinct routes", Campaign(sources=500, targets=400, rounds=1, networks=2_000).routes(), slow
    )


if __name__ == "__main__":
    main()
