"""The false discovery rate that the default detector realises on simulated campaigns, over many seeds."""

from dataclasses import replace

import numpy as np

from astray.data.routes import Routes
from astray.simulate.campaigns import Campaign, inject
from benchmarks.harness import figure
from benchmarks.route_cases import detect, false_share_and_recall
from tests.detect.variants import backups, shortest_paths

SEEDS, LEVELS, ANOMALIES = 100, (0.01, 0.05, 0.2), 60
HARD_SEEDS = 10
CAMPAIGNS = {
    "steady": Campaign(sources=8, targets=5, rounds=100),
    "routers come and go": Campaign(sources=8, targets=5, rounds=100, churn=0.002, silent=0.05),
}


def trial(campaign, seed):
    planted = inject(
        replace(campaign, random_state=seed).routes(), "mixed", ANOMALIES, after=2 / 3, random_state=seed
    )
    return outcomes(planted.routes, planted.labels)


def outcomes(routes, labels):
    """The false share and the recall at each level: without a baseline, then with the first two thirds."""
    rows = len(routes) * 2 // 3
    runs = ((detect(routes)[1], labels), (detect(routes[rows:], routes[:rows])[1], labels[rows:]))
    return [
        [false_share_and_recall(scores["q_value"] <= level, truth) for level in LEVELS]
        for scores, truth in runs
    ]


def harder_cases():
    """Rare legitimate paths, from two other simulators, and routes given as bare hops."""
    makers = {
        "backup paths": lambda seed: backups(seed, 2.5 + seed % 3),
        "shortest paths": lambda seed: shortest_paths(seed, 2 + seed % 3),
    }
    for name, make in makers.items():
        campaigns = [make(100 + seed) for seed in range(HARD_SEEDS)]
        bare = [(Routes.from_frame(routes.frame.select("hops")), labels) for routes, labels in campaigns]
        for form, cases in (("", campaigns), (", bare hops", bare)):
            trials = np.mean([outcomes(*case) for case in cases], axis=0)
            for way, (false, recall) in zip(("without", "with"), trials[:, LEVELS.index(0.05)], strict=True):
                title = f"Realised rate at 0.05, {way} a baseline ({name}{form})"
                figure(title, f"{false:.4f}, recall {recall:.2f}", "", f"{HARD_SEEDS} seeds")


def main():
    for name, campaign in CAMPAIGNS.items():
        trials = np.array([trial(campaign, seed) for seed in range(SEEDS)])
        for mode, way in enumerate(("without", "with")):
            for step, level in enumerate(LEVELS):
                false, recall = trials[:, mode, step].T
                figure(
                    f"Realised rate at {level}, {way} a baseline ({name})",
                    f"{false.mean():.4f}, recall {recall.mean():.2f}",
                    f"≤ {level + 2 * false.std(ddof=1) / SEEDS**0.5:.4f}, recall ≥ 0.7",
                    f"{SEEDS} seeds",
                )
        alarms = [
            detect(replace(campaign, random_state=seed).routes())[1]["flagged"].any() for seed in range(SEEDS)
        ]
        figure(
            f"Clean campaigns with any flag at 0.05 ({name})",
            f"{np.mean(alarms):.0%}",
            "≤ 5%",
            f"{SEEDS} seeds",
        )
    harder_cases()


if __name__ == "__main__":
    main()
