"""docs/output.md names every field that is written."""

import re

import pytest

import astray
from astray.detect.event import Event
from astray.detect.topology import TIMELINE


@pytest.fixture
def named(request):
    return set(re.findall(r"`(\w+)`", (request.config.rootpath / "docs" / "output.md").read_text()))


def test_the_fields_of_events_and_of_the_timeline_are_described(named):
    assert {*Event.__struct_fields__, *TIMELINE} - named == set()


@pytest.mark.parametrize("detector", ["evidence", "em", "bgp"])
def test_the_columns_of_routes_are_described(named, detector):
    kind = "announce" if detector == "bgp" else "trace"
    routes = astray.Routes.from_hops([["1", "2"], ["1", "3", "2"]] * 5, target="192.0.2.0/24", kind=kind)
    assert set(astray.scan(routes, detector=detector).routes.columns) - named == set()
