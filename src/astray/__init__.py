"""astray finds unusual routes and topology changes in networks, and names the routers behind them."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

# Each public name is imported on first use, so that `import astray` costs next to nothing.
_HOMES = {
    "AstrayError": "errors",
    "InputError": "errors",
    "LimitError": "errors",
    "Graph": "data.graph",
    "Routes": "data.routes",
    "Snapshot": "data.snapshot",
    "Event": "detect.event",
    "read_routes": "readers.routes",
    "read_graph": "readers.networks.graphs",
    "read_snapshots": "readers.networks.snapshots",
    "entropy": "spectral.entropy",
    "distance": "spectral.distance",
    "pairwise_distances": "spectral.pairwise",
    "kl_divergence": "spectral.divergence",
    "EntropyTracker": "spectral.tracker",
    "reduce_layers": "workflows.layers",
    "changes": "workflows.changes",
    "scan": "workflows.scan",
    "learn": "workflows.learn",
    "load_baseline": "store.baseline",
    "watch": "workflows.watch",
    "convert": "workflows.convert",
    "constellations": "workflows.constellations",
    "demo": "workflows.demo",
    "BernoulliMixture": "estimators",
    "HypergraphDetector": "estimators",
    "KMSTDetector": "estimators",
    "WalshDensity": "estimators",
}
__all__ = list(_HOMES)

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module 'astray' has no attribute {name!r}")
        globals()[name] = value = getattr(import_module(f"astray.{_HOMES[name]}"), name)
        return value

    def __dir__() -> list[str]:
        return sorted(__all__)
