import pytest

from astray.detect.event import Event
from astray.detect.filters import EventFilter
from astray.errors import InputError

COMMON = {"id": "0", "start": None, "end": None, "score": 1.0, "summary": ""}
DETOUR = Event(
    kind="route",
    culprits=["2001:db8::9", "10.0.0.1@7"],
    culprit_as={"2001:db8::9": "64500"},
    sources=["7", "8"],
    targets=["Example.org"],
    **COMMON,
)
HIJACK = Event(
    kind="origin",
    culprits=["64666"],
    sources=["198.51.100.1"],
    targets=["192.0.2.128/25"],
    origins=[("192.0.2.128/25", "64666")],
    owners=[("192.0.2.0/24", "64501")],
    **COMMON,
)


@pytest.mark.parametrize(
    ("event", "items", "concerned", "excused"),
    [
        (DETOUR, ["2001:DB8:0::09"], True, True),
        (DETOUR, ["10.0.0.0/8"], True, True),
        (DETOUR, ["as64500"], True, True),
        (DETOUR, ["example.ORG"], True, True),
        (DETOUR, ["7"], True, False),
        (DETOUR, ["7,8"], True, True),
        (DETOUR, ["AS7", "192.0.2.0/24"], False, False),
        (HIJACK, ["AS64666"], True, True),
        (HIJACK, [64666], True, True),
        (HIJACK, ["AS64501"], True, False),
        (HIJACK, ["192.0.0.0/16"], True, True),
        (HIJACK, ["192.0.2.192/26"], True, False),
        (HIJACK, ["192.0.2.0/24=AS64501"], True, False),
        (HIJACK, ["192.0.2.0/24 64666"], True, True),
        (HIJACK, ["AS64666,192.0.2.0/24"], True, True),
        (HIJACK, ["203.0.113.0/24,AS64666"], False, False),
    ],
)
def test_what_an_item_matches(tmp_path, event, items, concerned, excused):
    (tmp_path / "list").write_text(
        "# A list\r\n\r\n" + "".join(f"{item} # why\r\n" for item in items), "utf-16"
    )
    for listed in (items, str(tmp_path / "list")):
        assert EventFilter(only=listed).shows(event) == concerned
        assert EventFilter(ignore=listed).shows(event) != excused


def test_a_list_that_would_hide_everything_by_mistake_is_refused(tmp_path):
    (tmp_path / "empty.txt").write_text("# nothing\n")
    for listed, message in [("192.0.2.0/33", "not a prefix"), (tmp_path / "empty.txt", "empty")]:
        with pytest.raises(InputError, match=message):
            EventFilter(only=listed)
