"""What a user names in a list: prefixes, ASes, routers, sources and prefix-origin pairs."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from ipaddress import ip_network

from radix import Radix

from astray.data.addresses import canonical
from astray.errors import InputError

_PREFIX = r"(?:\d{1,3}(?:\.\d{1,3}){3}|[0-9a-f]*:[0-9a-f:.]*)/\d{1,3}"
_AS = r"(?:asn? ?)?(\d{1,10})"
_BETWEEN = r"[\s,;:=@|]+"
_PAIRS = (
    re.compile(f"(?P<prefix>{_PREFIX}){_BETWEEN}{_AS}", re.IGNORECASE),
    re.compile(f"{_AS}{_BETWEEN}(?P<prefix>{_PREFIX})", re.IGNORECASE),
)
_ADDRESS = re.compile(r"[\d.]{7,15}(/\d+)?|[0-9a-fA-F.]*:[0-9a-fA-F:.]+(/\d+)?")


@dataclass
class Selection:
    """The items of a list, sorted by what they can match. A bare number is both a label and an AS."""

    labels: set[str] = field(default_factory=set)
    ases: set[str] = field(default_factory=set)
    prefixes: Radix = field(default_factory=Radix)
    pairs: dict[str, Radix] = field(default_factory=dict)
    """The prefixes paired with each origin."""

    @classmethod
    def of(cls, items: Iterable[str]) -> Selection:
        """The selection of these items.

        >>> chosen = Selection.of(["AS64500", "192.0.2.0/24, core-1", "198.51.100.0/24 64501"])
        >>> chosen.names("192.0.2.9"), chosen.names("CORE-1"), chosen.names("198.51.100.1")
        (True, True, False)
        >>> chosen.names_pair("198.51.100.128/25", "64501")
        True
        """
        selection = cls()
        for item in items:
            selection._add(item.strip().strip('"'))
        return selection

    def names(self, label: str, *, overlap: bool = False) -> bool:
        """Whether the label is listed or lies in a listed prefix, or with `overlap` also covers one."""
        plain = label.partition("@")[0]
        return not self.labels.isdisjoint({label.casefold(), plain.casefold()}) or _meets(
            self.prefixes, plain, overlap
        )

    def names_pair(self, prefix: str, origin: str, *, overlap: bool = False) -> bool:
        """Whether this origin is listed with a prefix that holds this one."""
        return origin in self.pairs and _meets(self.pairs[origin], prefix, overlap)

    def _add(self, item: str) -> None:
        if pair := _PAIRS[0].fullmatch(item) or _PAIRS[1].fullmatch(item):
            origin = next(group for group in pair.groups() if group.isdigit())
            self.pairs.setdefault(str(int(origin)), Radix()).add(_network(pair["prefix"]))
        elif number := re.fullmatch(_AS, item, re.IGNORECASE):
            self.ases.add(str(int(number[1])))
            self.labels.add(item.casefold())
        elif re.fullmatch(_PREFIX, item, re.IGNORECASE):
            self.prefixes.add(_network(item))
        elif item:
            self.labels.add(canonical(item).casefold())
            pieces = re.split(r"\s*[,;\t]\s*", item)
            words = pieces if len(pieces) > 1 else item.split()
            if len(pieces) > 1 or (len(words) > 1 and all(re.search(r"\d", word) for word in words)):
                for word in words:
                    self._add(word.strip('"'))


def _network(prefix: str) -> str:
    address, _, length = prefix.partition("/")
    try:
        return str(ip_network(f"{canonical(address)}/{length}", strict=False))
    except ValueError:
        raise InputError(f'"{prefix}" is not a prefix. Write one as 192.0.2.0/24 or 2001:db8::/32.') from None


def _meets(prefixes: Radix, label: str, overlap: bool) -> bool:
    if not _ADDRESS.fullmatch(label):
        return False
    try:
        network = str(ip_network(label, strict=False))
    except ValueError:
        return False
    return bool(prefixes.search_best(network) or (overlap and prefixes.search_covered(network)))
