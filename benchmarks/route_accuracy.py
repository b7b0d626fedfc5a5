"""How well the default route detector ranks, flags and explains anomalies, beside its peers."""

import numpy as np
import polars as pl
from sklearn.metrics import average_precision_score, roc_auc_score

from astray.data.routes import Routes
from astray.detect import evidence
from astray.simulate.campaigns import KINDS, inject
from benchmarks import route_cases as cases
from benchmarks.harness import figure

PEERS = {
    "OCSVM": lambda routes: cases.one_class_svm(cases.peer_matrix(routes)),
    "isolation forest": lambda routes: cases.isolation_forest(cases.peer_matrix(routes)),
    "nearest neighbour": lambda routes: cases.nearest_neighbour(cases.peer_matrix(routes)),
    "never-seen link": cases.never_seen_links,
}


def listed(values):
    return ", ".join(f"{name} {value:.2f}" for name, value in values.items())


def culprit_hits(model, routes, labels, flagged):
    """For each flagged anomaly: is either of its first two culprits on no normal route of its stream?"""
    routers = pl.col("hops").str.split(" ").explode().unique()
    usual = routes.frame.filter(~labels).group_by("source", "target").agg(usual=routers)
    caught = routes.filter(labels & flagged)
    first = evidence.explain(model, caught, fitted=True)["culprits"].list.head(2)
    rows = caught.frame.with_columns(first).join(usual, ["source", "target"], "left")
    return (rows["culprits"].list.set_difference(rows["usual"]).list.len() > 0).to_list()


def injected_files():
    precisions, flags, hits = {name: {} for name in ["astray", *PEERS]}, [], []
    for name, routes, labels, rows in cases.injected_files():
        model, scores = cases.detect(routes)
        precisions["astray"][name] = average_precision_score(labels, scores["score"])
        for peer, score in PEERS.items():
            precisions[peer][name] = average_precision_score(labels, score(routes))
        later = cases.detect(routes[rows:], routes[:rows])[1]
        flags.append(
            cases.false_share_and_recall(later["flagged"], labels[rows:])
            + cases.false_share_and_recall(scores["flagged"], labels)
        )
        if name.endswith(("detour", "stranger")):
            hits += culprit_hits(model, routes, labels, scores["flagged"].to_numpy())
    for name, values in precisions.items():
        target = "≥ 0.85, none under 0.6" if name == "astray" else ""
        figure(
            f"Mean average precision, {name}", f"{np.mean([*values.values()]):.3f}", target, listed(values)
        )
    means = np.mean(flags, axis=0)
    figure(
        "False share of flags at 0.05, with a baseline",
        f"{means[0]:.3f}",
        "≤ 0.10",
        f"{means[2]:.3f} without",
    )
    figure("Recall at 0.05, with a baseline", f"{means[1]:.3f}", "≥ 0.7", f"{means[3]:.3f} without")
    figure(
        "Injected hop among the first two culprits", f"{np.mean(hits):.1%}", "≥ 90%", f"of {len(hits)} routes"
    )


def bare_hops():
    flags = []
    for _, named, labels, rows in cases.injected_files():
        routes = Routes.from_frame(named.frame.select("hops"))
        runs = (cases.detect(routes), labels), (cases.detect(routes[rows:], routes[:rows]), labels[rows:])
        flags.append([cases.false_share_and_recall(scores["flagged"], truth) for (_, scores), truth in runs])
    for way, (false, recall) in zip(("without", "with"), np.mean(flags, axis=0), strict=True):
        figure(
            f"False share of flags at 0.05 on bare hops, {way} a baseline",
            f"{false:.3f}",
            "",
            f"recall {recall:.2f}",
        )


def real_campaigns():
    for name, path in cases.CAMPAIGNS.items():
        routes = cases.read(path)
        routes = routes[routes.frame["time"].arg_sort()]
        figure(
            f"Flagged with nothing injected: {name}",
            f"{cases.detect(routes)[1]['flagged'].mean():.2%}",
            "≤ 1%",
        )
        precisions = {}
        for kind in KINDS:
            planted = inject(routes, kind, min(len(routes) // 60, 1000), after=2 / 3)
            precisions[kind] = average_precision_score(
                planted.labels, cases.detect(planted.routes)[1]["score"]
            )
        figure(
            f"Mean average precision, {name}",
            f"{np.mean([*precisions.values()]):.2f}",
            "",
            listed(precisions),
        )


def main():
    injected_files()
    bare_hops()
    real_campaigns()
    for (name, sets, labels), target in zip(cases.labelled_sets(), ("≥ 0.95", ""), strict=True):
        figure(f"AUC, {name}", f"{roc_auc_score(labels, cases.detect(sets)[1]['score']):.3f}", target)


if __name__ == "__main__":
    main()
