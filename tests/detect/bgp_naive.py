"""The BGP score of one route, written from docs/methods/bgp.md with sets and loops. No AS_SETs."""

from itertools import pairwise
from math import inf, log1p, log10

HOUR = 3600


def region(prefix, wide):
    bits = {4: (16, 8), 6: (32, 20)}[prefix.version][wide]
    return prefix.version, wide, int(prefix.network_address) >> (prefix.max_prefixlen - bits)


def covers(outer, inner):
    holds = outer.prefixlen >= {4: 8, 6: 16}[outer.version]
    return holds and outer.version == inner.version and inner.subnet_of(outer)


class Past:
    """What the routes before a time show. A route is its second, peer, prefix and list of ASes."""

    def __init__(self, routes, before):
        self.before = before
        self.routes = [route for route in routes if route[0] < before]
        self.claims = {(prefix, path[-1]) for _, _, prefix, path in self.routes}
        self.links = {link for *_, path in self.routes for link in pairwise(path)}
        self.ases = {node for link in self.links for node in link}
        self.crowd = 0.25 * log10(1 + len(self.ases))

    def carried(self, node):
        return {far for near, far in self.links if near == node}

    def neighbours(self, node):
        return self.carried(node) | {near for near, far in self.links if far == node}

    def tie(self, sets):
        return max((-0.4 * log10(min(1, (len(s) + 2) / (len(self.ases) + 2))) for s in sets), default=0)

    def common_neighbour(self, one, other):
        return self.tie(map(self.neighbours, self.neighbours(one) & self.neighbours(other)))

    def residents(self, prefix, wide):
        return {origin for other, origin in self.claims if region(other, wide) == region(prefix, wide)}

    def partners(self, one, other):
        mine, theirs = ([prefix for prefix, origin in self.claims if origin == node] for node in (one, other))
        return any(covers(a, b) or covers(b, a) for a in mine for b in theirs)


def score(routes, route, fitted):
    """For inputs with too few contested claims to lower an origin's evidence."""
    time, _, prefix, path = route

    def past(shows):
        first = min((other[0] for other in routes if shows(other)), default=inf)
        is_new = first > time - 6 * HOUR if fitted else first == inf
        return Past(routes, first) if is_new else None

    def run(*ases):
        return lambda other: any(tuple(other[3][at : at + len(ases)]) == ases for at in range(len(other[3])))

    found = [0]
    if known := past(lambda other: (other[2], other[3][-1]) == (prefix, path[-1])):
        found.append(origin(routes, known, prefix, path))
    for at, (near, far) in enumerate(pairwise(path)):
        if known := past(lambda other, ends=(near, far): run(*ends)(other) or run(*ends[::-1])(other)):
            found.append(link(known, prefix, path, at, fitted * turmoil(routes, known)))
        if at and (known := past(run(path[at - 1], near, far))):
            found.append(leak(known, path[at - 1], near, far) - fitted * turmoil(routes, known))
    return max(found)


def turmoil(routes, past):
    links, ases = {}, {}
    for time, *_, path in routes:
        for ends in pairwise(path):
            links.setdefault(ends, time)
            ases = dict.fromkeys(ends, time) | ases
    new = [time for (_, far), time in links.items() if ases[far] < time]
    around = sum(-HOUR / 2 <= time - past.before < HOUR / 2 for time in new)
    return log10(max(1, around / min(100, 1 + len(past.ases) / 50)))


def origin(routes, past, prefix, path):
    new = path[-1]
    holders = [(cover, holder) for cover, holder in past.claims if covers(cover, prefix)]
    longest = max((cover for cover, _ in holders), key=lambda cover: cover.prefixlen, default=None)
    owners = [holder for cover, holder in holders if cover == longest]
    if not owners or set(owners) & set(path) or any(holder in path[-2:] for _, holder in holders):
        return 0
    peers = len({peer for _, peer, other, _ in routes if other.version == prefix.version})
    inside = {(other, node) for other, node in past.claims if covers(longest, other)}
    tenants = {node for _, node in inside if any(node != owner for owner in owners)}
    nearby = past.tie(ases for wide in (0, 1) if new in (ases := past.residents(prefix, wide)))
    common = 3.1 - past.crowd - nearby - 0.4 * (new not in past.ases) - log10(len(owners))
    common += (prefix != longest) * (0.3 - log10(1 + len(tenants)))
    return common + min(
        0.5 * log1p(min(peers, sum((r[2], r[3][-1]) == (longest, owner) for r in routes))) / log1p(peers)
        - 2.5 * (owner in past.neighbours(new) or past.partners(new, owner))
        - past.common_neighbour(new, owner)
        for owner in owners
    )


def link(past, prefix, path, at, discount):
    near, far, last = path[at], path[at + 1], at == len(path) - 2
    if far not in past.ases:
        return 0
    blocks = (past.residents(other, 1) for other, node in past.claims if node == near)
    evidence = 2.3 - 0.5 * log10((1 + len(past.carried(near))) * len(past.neighbours(far)))
    evidence -= past.common_neighbour(near, far) + past.tie(ases for ases in blocks if far in ases)
    evidence -= 0.5 * (at == 0) + 0.4 * (not last) + discount
    is_part = any(node == far and covers(cover, prefix) for cover, node in past.claims)
    return evidence + 0.7 * (evidence > 0 and last and is_part and (prefix, far) not in past.claims)


def leak(past, onward, near, far):
    sizes = [1 + len(past.carried(node)) for node in (onward, near, far)]
    depth = log10(min(sizes[0], sizes[2]) / sizes[1])
    turned = near in past.carried(far) and far not in past.carried(near)
    return 1.6 + min(depth, 1.5) + 0.9 * turned - past.crowd if depth > 0 or turned else 0
