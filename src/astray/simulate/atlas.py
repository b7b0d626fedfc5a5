"""Routes as RIPE Atlas would have reported them."""

from collections.abc import Iterator
from typing import Any

from astray.data.hops import SILENT
from astray.data.routes import Routes

_PACKETS = 3


def atlas_results(routes: Routes) -> Iterator[dict[str, Any]]:
    """A traceroute result for each route of a simulated campaign, whose sources are probe numbers."""
    measurements: dict[str, int] = {}
    for route in routes.frame.iter_rows(named=True):
        hops, time = route["hops"].split(), int(route["time"].timestamp())
        answered = max((number for number, hop in enumerate(hops, 1) if hop != SILENT), default=1)
        yield {
            "fw": 5080,
            "type": "traceroute",
            "msm_id": measurements.setdefault(route["target"], 1 + len(measurements)),
            "prb_id": int(route["source"]),
            "timestamp": time,
            "endtime": time + 2,
            "af": route["family"],
            "proto": route["protocol"].upper(),
            "dst_name": route["target"],
            "dst_addr": route["address"],
            "result": [
                {"hop": number, "result": _replies(hop, route["rtt"] * number / answered)}
                for number, hop in enumerate(hops, 1)
            ],
        }


def _replies(hop: str, rtt: float) -> list[dict[str, Any]]:
    if hop == SILENT:
        return [{"x": "*"}] * _PACKETS
    return [{"from": address, "rtt": round(rtt, 3)} for address in (hop.split("|") * _PACKETS)[:_PACKETS]]
