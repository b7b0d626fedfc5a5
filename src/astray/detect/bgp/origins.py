"""The evidence, in factors of ten, that the origin of an announcement has no business with its addresses."""

import numpy as np

from astray.arrays import Floats, Ints, Keys, Mask
from astray.data.prefixes import Prefixes
from astray.data.ragged import spread
from astray.detect.bgp.batch import Announcements
from astray.detect.bgp.history import novelty, turmoil
from astray.detect.bgp.model import Model, pair_keys
from astray.detect.bgp.ties import addresses_nearby, common_neighbour, crowd

STRANGER = 3.1
"""For an AS with no tie at all to the only owner of some addresses."""
MORE_SPECIFIC = 0.3
WELL_SEEN = 0.5
CLOSE = 2.5
UNSEEN_ORIGIN = 0.4
CALM = 20
"""So many ASes may contest a claim within an hour before it shows that the table is still being learnt."""


def origin_evidence(model: Model, seen: Announcements, *, fitted: bool) -> tuple[Floats, Ints]:
    """For each announcement: the evidence, and the claim in `model.holdings` that it contradicts, or -1."""
    places = model.claims.find(seen.claim_keys)
    since = model.claims.first[places]
    open_to_doubt = model.contested[places] if fitted else np.ones(len(places), bool)
    rows = np.flatnonzero(open_to_doubt[seen.claim] & novelty(since[seen.claim], seen.times, fitted=fitted))
    doubted, claim = np.unique(seen.claim[rows], return_inverse=True)
    prefixes = Prefixes.parse(seen.claim_prefixes.gather(doubted))
    origins, before = seen.paths.keys[seen.claim_origins[doubted]], since[doubted]

    claims, holders, is_owner = model.holdings.holders(prefixes, before)
    evidence, owners = _by_claim(model, prefixes, origins, before, claims[is_owner], holders[is_owner])
    evidence[claims[model.holdings.origins[holders] == origins[claims]]] = 0
    if fitted:
        evidence -= turmoil(model.new_contests, before, CALM)

    order = np.argsort(claims, kind="stable")
    pairs, held = spread(np.searchsorted(claims[order], np.arange(len(doubted) + 1)), claim)
    held = order[held]
    vouched = _vouches(seen, seen.path[rows[pairs]], model.holdings.origins[holders[held]], is_owner[held])
    found, contradicted = np.zeros(len(seen.rows)), np.full(len(seen.rows), -1)
    found[rows], contradicted[rows] = np.maximum(evidence[claim], 0), owners[claim]
    found[rows[pairs[vouched]]] = 0
    return found, contradicted


def _by_claim(
    model: Model, prefixes: Prefixes, origins: Keys, before: Ints, claims: Ints, owners: Ints
) -> tuple[Floats, Ints]:
    """The evidence against each claim, and its owner: of several, the one that it is closest to."""
    against = _against(model, prefixes[claims], origins[claims], before[claims], owners)
    against -= np.log10(np.bincount(claims)[claims])
    order = np.lexsort((owners, against, claims))
    judged, first = np.unique(claims[order], return_index=True)
    evidence, closest = np.zeros(len(origins)), np.full(len(origins), -1)
    evidence[judged], closest[judged] = against[order[first]], owners[order[first]]
    return evidence, closest


def _against(model: Model, prefixes: Prefixes, origins: Keys, before: Ints, owned: Ints) -> Floats:
    held = model.holdings
    owners, inside = held.origins[owned], prefixes.lengths > held.lengths[owned]
    close = model.neighbours.holds(origins, owners, before)
    close |= model.partners.since(pair_keys(origins, owners)) < before
    tenants = model.tenants.sizes(held.places[owned].astype(np.uint64), before)
    peers = np.where(prefixes.families == 6, model.peers.get(6, 1), model.peers.get(4, 1))
    evidence: Floats = (
        STRANGER
        + inside * (MORE_SPECIFIC - np.log10(1 + tenants))
        + WELL_SEEN * np.log1p(np.minimum(held.weights[owned], peers)) / np.log1p(peers)
        - crowd(model, before)
        - CLOSE * close
        - UNSEEN_ORIGIN * (model.neighbours.sizes(origins, before) == 0)
        - common_neighbour(model, origins, owners, before)
        - addresses_nearby(model, origins, prefixes, before)
    )
    return evidence


def _vouches(seen: Announcements, path: Ints, holders: Keys, is_owner: Mask) -> Mask:
    """Whether the holder passed the route on: an owner anywhere, one of a wider block next to the origin."""
    paths = seen.paths
    pairs, entries = spread(paths.indptr, path)
    counts = is_owner[pairs] | (entries >= paths.before[paths.origins[path]][pairs])
    return np.bincount(pairs, counts & (paths.keys[entries] == holders[pairs]), len(path)) > 0
