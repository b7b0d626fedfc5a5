"""How surprising each hop is."""

from dataclasses import dataclass

import numpy as np

from astray.arrays import Array, Floats, Keys
from astray.detect.evidence_contexts import Contexts, look_up, tabulate
from astray.detect.evidence_walks import Walks, questions


@dataclass(frozen=True)
class Surprise:
    routers: Array
    links: Array
    endings: Array


def learn(walks: Walks, routes: Floats, blocks: Keys) -> dict[str, Contexts]:
    return {name: tabulate(*asked, routes, blocks) for name, *asked in questions(walks)}


def surprise(tables, walks: Walks, *, fitted: bool) -> Surprise:
    found = {name: look_up(tables[name], *asked, fitted=fitted) for name, *asked in questions(walks)}

    def chance(name, back=1):
        s = found[name]
        return np.minimum(1, (100 * s.seen + (s.singles + 0.5) * back) / (s.total + 0.5))

    def nats(p):
        return np.maximum(-np.log(p) - 2, 0)

    endings = np.zeros(len(walks.nodes), np.float32)
    last = walks.indptr[1:] - 1
    endings[last] = nats(chance("stream end", chance("target end")) * chance("stop")[last])
    links = np.maximum(chance("successor"), np.roll(chance("predecessor"), 1))
    return Surprise(
        nats(chance("stream", np.maximum(chance("target"), chance("source")))), nats(links), endings
    )
