import weakref
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from astray.data.routes import Routes
from astray.detect import evidence, fdr
from astray.detect.evidence import company as evidence_company
from astray.detect.evidence import contexts as evidence_contexts
from astray.detect.evidence import model as evidence_model
from astray.detect.evidence import walks as evidence_walks
from astray.simulate.campaigns import KINDS, Campaign, inject
from astray.store import codec
from tests.detect.variants import backups, shortest_paths

SMALL = Campaign(sources=6, targets=5, rounds=100)
STRANGERS = ["203.0.113.1", "203.0.113.2", "203.0.113.3"]


@pytest.fixture(scope="module")
def clean():
    return SMALL.routes()


@pytest.fixture(scope="module")
def model(clean):
    return learned(clean)


@pytest.fixture(scope="module")
def mixed(clean):
    return inject(clean, "mixed", 60).routes


def learned(routes):
    return evidence.fit(evidence.count(routes))


def judged(routes, model=None):
    scores = evidence.score(model or learned(routes), routes, fitted=model is None)
    return fdr.judge(scores, fdr.tally(scores), 0.05)


def changed(routes, **columns):
    return Routes.from_columns(routes.frame.with_columns(**columns))


def detoured(routes, where):
    hops = pl.col("hops").str.split(" ")
    detour = pl.concat_list(hops.list.head(5), pl.lit(STRANGERS), hops.list.slice(6)).list.join(" ")
    return changed(routes, hops=pl.when(where).then(detour).otherwise("hops"))


def communities(size=600):
    random = np.random.default_rng(0)
    return np.kron(np.eye(6)[random.integers(6, size=size)], np.ones(10)) * (random.random((size, 60)) < 0.6)


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_of_anomaly_is_flagged_with_and_without_a_baseline(clean, kind):
    planted = inject(clean, kind, 30, after=2 / 3)
    own = judged(planted.routes)
    assert own["score"].filter(planted.labels).median() > own["score"].filter(~planted.labels).max()
    later, labels = judged(planted.routes[2000:], learned(clean[:2000]))["flagged"], planted.labels[2000:]
    assert later.filter(labels).mean() >= 0.8
    assert later.filter(~labels).sum() <= 5


def test_a_clean_campaign_has_no_flags(clean):
    assert not judged(clean)["flagged"].any()


def test_one_glaring_route_is_flagged(clean, model):
    routes = detoured(clean, pl.col("record") == 1500)
    assert judged(routes)["flagged"].arg_true().to_list() == [1499]
    assert judged(routes, model)["flagged"].arg_true().to_list() == [1499]


@pytest.mark.parametrize("timed", [True, False])
@pytest.mark.parametrize("length", [20, 300])
def test_an_incident_does_not_make_itself_usual(clean, timed, length):
    during = pl.col("record").is_between(1801, 1800 + length)
    routes = detoured(clean if timed else changed(clean, time=None), during)
    flagged = judged(routes)["flagged"]
    assert flagged[1800 : 1800 + length].mean() >= 0.95
    assert flagged.sum() <= 1.05 * length


@pytest.mark.parametrize("columns", [{}, {"time": None}, {"target": None}, {"kind": pl.lit("set")}])
def test_batches_and_their_grouping_change_nothing(mixed, columns):
    routes = changed(mixed[:1200], **columns)
    parts = [evidence.count(routes[at : at + 170]) for at in range(0, len(routes), 170)]
    merged = evidence.merge([evidence.merge(parts[5::-2]), evidence.merge([]), *parts[6::-2], parts[7]])
    for step in (evidence.score, evidence.explain):
        whole, pieced = (
            step(model, routes, fitted=True) for model in (learned(routes), evidence.fit(merged))
        )
        assert_frame_equal(whole, pieced, check_exact=True)


@pytest.mark.parametrize("fitted", [True, False])
@pytest.mark.parametrize("columns", [{}, {"target": None}])
def test_a_row_does_not_depend_on_the_rest_of_the_batch(mixed, fitted, columns, monkeypatch):
    routes = changed(mixed, **columns)
    model = learned(routes if fitted else routes[:1000])
    whole = evidence.score(model, routes, fitted=fitted)
    monkeypatch.setattr(evidence_walks, "PIECE", 5000)
    order = np.random.default_rng(0).permutation(len(routes))
    for rows in (order, order[:40], whole["score"].arg_sort()[-30:].to_numpy()):
        assert_frame_equal(evidence.score(model, routes[rows], fitted=fitted), whole[rows], check_exact=True)


def test_tabulating_in_passes_changes_nothing(mixed, monkeypatch):
    whole = judged(mixed)
    monkeypatch.setattr(evidence_contexts, "ENTRIES_AT_ONCE", 7000)
    assert_frame_equal(judged(mixed), whole, check_exact=True)


def test_saved_counts_and_models_score_alike(mixed):
    routes = Routes.concat([mixed[:500], Routes.from_matrix(communities(100))])
    counts = evidence.count(routes)
    expected = evidence.score(evidence.fit(counts), routes, fitted=False)
    from_counts = evidence.fit(codec.decode(codec.encode(counts), evidence.Counts))
    for model in (from_counts, codec.decode(codec.encode(from_counts), evidence.Model)):
        assert_frame_equal(evidence.score(model, routes, fitted=False), expected, check_exact=True)


def test_a_destination_with_a_new_address_is_not_strange(clean, model):
    some = clean[:200].filter(pl.col("reached"))
    hops = pl.col("hops").str.replace(r"\S+$", "192.0.2.9")
    before = evidence.score(model, some, fitted=False)
    assert_frame_equal(
        evidence.score(model, changed(some, hops=hops, address=pl.lit("192.0.2.9")), fitted=False), before
    )
    assert (
        evidence.score(model, changed(some, hops=hops), fitted=False)["score"].min() > before["score"].max()
    )


@pytest.mark.parametrize("other", [{"protocol": pl.lit("udp")}, {"family": pl.lit(6)}])
def test_families_and_protocols_have_histories_of_their_own(clean, other):
    elsewhere = changed(detoured(clean, pl.lit(True)), **other)
    both = learned(Routes.concat([clean, elsewhere]))
    assert not judged(elsewhere, both)["flagged"].any()
    assert judged(detoured(clean[:50], pl.lit(True)), both)["flagged"].all()


def test_new_probes_are_not_anomalies(clean):
    old = pl.col("source") < "1005"
    assert not judged(clean.filter(~old), learned(clean.filter(old)))["flagged"].any()


def test_silent_hops_and_usual_responders_together_are_no_evidence():
    usual = [["a", "b", "c", "d"], ["a", "x", "y", "d"]] * 200
    model = learned(Routes.from_hops(usual, target=["t"] * 400))
    routes = Routes.from_hops(
        [["a", None, None, "d"], ["a", ("b", "x"), ("c", "y"), "d"], ["a", ("b", "p"), ("c", "q"), "d"]],
        target=["t"] * 3,
    )
    silent, together, strange = evidence.score(model, routes, fitted=False)["score"]
    assert silent == together == 0 < strange


def test_a_set_of_common_members_that_never_meet_comes_first():
    rows = communities()
    rows[7] = np.arange(60) % 10 == 0
    scores = judged(Routes.from_matrix(rows))
    assert scores["score"].arg_max() == 7
    assert scores["flagged"].arg_true().to_list() == [7]


def test_the_order_within_a_set_does_not_matter():
    sets = Routes.from_matrix(communities(200))
    backwards = changed(sets, hops=pl.col("hops").str.split(" ").list.reverse().list.join(" "))
    assert_frame_equal(judged(sets), judged(backwards))


def test_pairs_in_a_huge_set_are_bounded():
    model = learned(Routes.from_matrix(np.ones((2, 5000))))
    assert np.count_nonzero(model.evidence.company.pairs.items >= 0) <= 5000 * evidence_company.MOST_PARTNERS


@pytest.mark.parametrize("hops", [[], [""], ["* *"], ["a"], ["a b", "", "a c"]])
@pytest.mark.parametrize("fitted", [True, False])
def test_next_to_nothing_keeps_its_rows_and_columns(clean, model, hops, fitted):
    routes = Routes.from_columns({"hops": hops})
    for known in (model, learned(routes), evidence.fit(evidence.merge([]))):
        scores = evidence.score(known, routes, fitted=fitted)
        assert scores["p_value"].is_null().to_list() == ["a" not in text for text in hops]
        reasons = evidence.explain(known, routes, fitted=fitted)
        assert (len(reasons), reasons.schema) == (
            len(hops),
            evidence.explain(model, clean[:1], fitted=True).schema,
        )


def test_a_withdrawal_is_neither_counted_nor_scored(model):
    withdrawal = Routes.from_columns({"hops": ["1 2"]}, kind="withdraw")
    assert evidence.count(withdrawal).paths.is_empty()
    assert evidence.score(model, withdrawal, fitted=False)["score"].to_list() == [None]


def test_too_few_routes_flag_nothing_and_say_so(clean, model):
    routes = detoured(clean.filter(pl.col("record") % 30 == 1)[:40], pl.col("record") == 601)
    assert evidence.too_few(learned(routes), len(routes), 0.05)
    assert judged(routes)["score"].arg_max() == 20
    assert not judged(routes)["flagged"].any()
    assert not evidence.too_few(model, len(clean), 0.05)


def test_with_forgetting_a_lasting_change_becomes_normal_and_memory_stays_flat():
    routes = detoured(replace(SMALL, rounds=480, churn=0.005).routes(), pl.col("record") > 3600)
    counts, flagged, sizes = evidence.merge([]), [], []
    for at in range(0, len(routes), 900):
        flagged.append(judged(routes[at : at + 900], evidence.fit(counts))["flagged"].mean())
        counts = evidence.merge([evidence.forget(counts, 0.5), evidence.count(routes[at : at + 900])])
        sizes.append((len(counts.paths), len(counts.routers), counts.spans["time"].scale))
    assert flagged[4] > 0.9
    assert max(flagged[:4] + flagged[5:]) < 0.01
    assert (np.array(sizes[-1]) <= 1.2 * np.array(sizes[9])).all()


def test_the_injected_atlas_files_rank_their_anomalies_first(public_data):
    for kind in ("random", "splice", "detour", "stranger"):
        stem = public_data / "routes" / "injected" / f"atlas-{kind}"
        table = pl.read_csv(f"{stem}.csv.gz", infer_schema=False)
        routes = Routes.from_frame(table.with_columns(pl.col("time").str.to_datetime(time_zone="UTC")))
        planted = np.loadtxt(f"{stem}.labels", dtype=int)
        assert np.isin(judged(routes)["score"].arg_sort()[-len(planted) :], planted).mean() >= 0.75


@pytest.mark.parametrize("kept", [["hops"], ["hops", "target"]])
def test_without_named_sources_a_probe_that_is_rare_or_new_is_no_anomaly(clean, kept):
    late = pl.col("source") == "1006"
    planted = inject(clean.filter(~late | pl.col("record").is_between(2900, 2930)), "stranger", 20, after=0.7)
    routes, labels = Routes.from_frame(planted.routes.frame.select(kept)), planted.labels
    for start, model in ((0, None), (1500, learned(routes[:1500]))):
        flagged = judged(routes[start:], model)["flagged"]
        assert flagged.filter(labels[start:]).mean() >= 0.9
        assert flagged.filter(~labels[start:]).sum() <= 2


@pytest.mark.parametrize("simulator", [backups, shortest_paths])
@pytest.mark.parametrize("exponent", [2.5, 4])
def test_rare_legitimate_paths_do_not_break_the_rate_without_a_baseline(simulator, exponent):
    trials = [simulator(seed, exponent) for seed in (10, 11, 12)]
    flagged = np.concatenate([judged(routes)["flagged"] for routes, _ in trials])
    labels = np.concatenate([labels for _, labels in trials])
    assert (~labels[flagged]).mean() <= 0.12
    assert flagged[labels].mean() >= 0.25


@pytest.mark.parametrize("simulator", [backups, shortest_paths])
def test_one_glaring_route_is_flagged_among_rare_legitimate_paths(simulator):
    planted = inject(simulator(10, 2.5, anomalies=0)[0], "random", 1)
    flagged = judged(planted.routes)["flagged"]
    assert flagged.filter(planted.labels).all()
    assert flagged.sum() == 1


def test_fitting_frees_counts_that_nobody_else_holds(clean, monkeypatch):
    held = [evidence.count(clean)]
    counts, learn, alive = weakref.ref(held[0]), evidence_model.learn, []
    monkeypatch.setattr(evidence_model, "learn", lambda *given: alive.append(counts()) or learn(*given))
    evidence.fit(held.pop())
    assert alive == [None]


def test_a_route_counts_for_more_the_further_short_it_stops():
    usual = list("abcdefghijkl")
    model = learned(Routes.from_hops([usual] * 300, source="s", target="t"))
    routes = Routes.from_hops([usual[:-short] for short in (1, 2, 4, 8)], source="s", target="t")
    scores = evidence.score(model, routes, fitted=False)["score"]
    assert scores[0] < 0.1
    assert (scores.diff().drop_nulls() > 1).all()


def test_where_no_stream_repeats_the_targets_endings_find_routes_cut_short():
    planted = inject(Campaign(sources=200, targets=10, rounds=1).routes(), "cut-short", 20)
    assert planted.labels[judged(planted.routes)["score"].arg_sort()[-20:]].mean() >= 0.6
