"""The campaigns and the peers that the route benchmarks share."""

import lzma

import numpy as np
import polars as pl

import astray
from astray.data.routes import Routes
from astray.detect import evidence, fdr
from benchmarks.harness import DATA

CAMPAIGNS = {
    "Atlas, repeated": "atlas/repeated-2023",
    "Atlas, one-shot": "atlas/one-shot-2022",
    "Starlink": "starlink-traceroutes.tar.xz",
    "PlanetLab": "planetlab-2017.csv.gz",
}
BASELINE_ROWS = {"atlas": 1379, "starlink": 8904}


def read(name):
    return Routes.concat(astray.read_routes(DATA / "routes" / name))


def injected_files():
    """Each file's name, routes, labels and number of baseline rows."""
    for campaign, rows in BASELINE_ROWS.items():
        for kind in ("random", "splice", "detour", "stranger"):
            name = f"{campaign}-{kind}"
            routes = read(f"injected/{name}.csv.gz")
            planted = np.loadtxt(DATA / "routes" / "injected" / f"{name}.labels", dtype=int)
            yield name, routes, np.isin(np.arange(len(routes)), planted), rows


def labelled_sets():
    """Each table's name, its rows as sets, and their labels."""
    with lzma.open(DATA / "sets" / "email-Enron-full_inject_unexpected.txt.xz", "rt") as lines:
        members, _, labels = zip(*(line.split("\t") for line in lines), strict=True)
    hops = pl.Series(members).str.replace_all(",", " ")
    yield "Enron hyperedges", Routes.from_columns({"hops": hops}, kind="set"), np.array(labels, int) > 0
    ads = np.load(DATA / "sets" / "17_InternetAds.npz")
    yield "InternetAds", Routes.from_matrix(ads["X"]), ads["y"] > 0


def detect(routes, baseline=None, level=0.05):
    """The model and the judged scores, as `scan` makes them."""
    model = evidence.fit(evidence.count(routes if baseline is None else baseline))
    scores = evidence.score(model, routes, fitted=baseline is None)
    return model, fdr.judge(scores, fdr.tally(scores), level).with_columns(
        pl.col("score").fill_null(0), pl.col("q_value").fill_null(1)
    )


def false_share_and_recall(flagged, labels):
    flagged = np.asarray(flagged)
    return (flagged & ~labels).sum() / max(flagged.sum(), 1), flagged[labels].mean()


def peer_matrix(routes):
    """The routes' sparse 0/1 matrix, with the 32-bit indices that scikit-learn needs."""
    matrix = routes.matrix
    matrix.indices, matrix.indptr = matrix.indices.astype(np.int32), matrix.indptr.astype(np.int32)
    return matrix


def isolation_forest(matrix):
    from sklearn.ensemble import IsolationForest

    return -IsolationForest(random_state=0).fit(matrix).score_samples(matrix)


def one_class_svm(matrix):
    from sklearn.svm import OneClassSVM

    return -OneClassSVM(nu=0.05).fit(matrix).score_samples(matrix)


def nearest_neighbour(matrix):
    """The cosine distance to the nearest other row: scikit-learn has no Jaccard distance for sparse rows."""
    from sklearn.neighbors import NearestNeighbors

    return NearestNeighbors(n_neighbors=1, metric="cosine").fit(matrix).kneighbors()[0][:, 0]


def never_seen_links(routes):
    """How many of each route's links no other route has."""
    hops = routes.frame.select(pl.col("hops").str.split(" ")).with_row_index().explode("hops")
    links = hops.with_columns(before=pl.col("hops").shift().over("index")).drop_nulls().unique()
    alone = links.filter(pl.len().over("before", "hops") == 1, pl.col("hops") != "*", pl.col("before") != "*")
    return np.bincount(alone["index"].to_numpy(), minlength=len(routes))
