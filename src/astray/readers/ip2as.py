"""Prefix-to-AS tables (pyasn's and CAIDA's pfx2as), and traceroutes as the AS paths that they cross."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import polars as pl

from astray.arrays import Ints
from astray.data.addresses import LOCAL_ADDRESS
from astray.data.hops import SILENT, split_hops
from astray.data.keys import distinct
from astray.data.prefixes import Nesting, Prefixes
from astray.data.routes import Routes
from astray.errors import InputError
from astray.readers.input import Input
from astray.readers.inputs import Inputs, find_inputs
from astray.readers.ledger import Ledger
from astray.readers.options import ReadOptions

# `192.0.2.0/24 64500` or `192.0.2.0 24 64500`. Further origins follow `_` or `,`; an AS may be in asdot.
_ENTRY = (
    r'^"?(?<address>[0-9A-Fa-f:.]+)["/\s,;]+(?<length>[0-9]{1,3})["\s,;{]+(?:AS)?'
    r'(?:(?<high>[0-9]{1,5})\.)?(?<low>[0-9]{1,10})(?:$|[\s_,;}"])'
)
_COMMENT = r"^(?:$|[;#])"
_UNKNOWN = -1
_HOST_LENGTHS = {False: "/32", True: "/128"}


@dataclass(frozen=True, eq=False, repr=False)
class AsTable:
    """The origin AS of each prefix. Of several origins it holds the first that the table lists."""

    nesting: Nesting
    origins: Ints
    """One for each prefix of `nesting`, and a last for an address that none covers."""

    def __len__(self) -> int:
        return len(self.origins) - 1

    def lookup(self, labels: pl.Series) -> pl.Series:
        """The AS of each router, by the longest prefix; null for a local or unlisted address, or a name.

        >>> table = read_ip2as(Input.of_bytes(b"192.0.2.0/24 64500\\n192.0.2.128/25 64501\\n"))
        >>> table.lookup(pl.Series(["192.0.2.1", "192.0.2.200", "10.0.0.1@probe", "gw"])).to_list()
        ['64500', '64501', None, None]
        """
        addresses = labels.cast(pl.String).fill_null("").str.replace(r"@.*", "")
        codes, first = distinct(addresses)
        addresses = addresses.gather(first)
        hosts = addresses + addresses.str.contains(":").replace_strict(_HOST_LENGTHS, return_dtype=pl.String)
        origins = self.origins[self.nesting.longest_cover(Prefixes.parse(hosts))]
        origins[addresses.str.contains(LOCAL_ADDRESS).to_numpy()] = _UNKNOWN
        return pl.Series(labels.name, origins[codes]).replace(_UNKNOWN, None).cast(pl.String)

    def as_paths(self, routes: Routes) -> Routes:
        """The routes with the hops of each trace made AS numbers. Other kinds stay as they are.

        Repeats collapse. Hops of unknown AS vanish at the ends and inside one AS; between two they leave a
        silent hop, as another AS may lie there.

        >>> table = read_ip2as(Input.of_bytes(b"1.0.0.0/8 1\\n2.0.0.0/8 2\\n3.0.0.0/8 3\\n"))
        >>> trace = ["10.0.0.1", "1.0.0.1", None, "1.0.0.2", "2.0.0.1", "9.9.9.9", "3.0.0.1", None]
        >>> table.as_paths(Routes.from_hops([trace])).frame["hops"].item()
        '1 2 * 3'
        """
        codes, first = distinct(routes.frame["hops"])
        hops = routes.frame["hops"].gather(first)
        routers = split_hops(hops)[-1]
        origins = dict(zip(routers.to_list(), self.lookup(routers).to_list(), strict=True))
        paths = pl.Series([" ".join(_crossed(text, origins)) for text in hops], dtype=pl.String).gather(codes)
        return Routes(routes.frame.with_columns(hops=pl.when(kind="trace").then(paths).otherwise("hops")))

    def __repr__(self) -> str:
        return f"AsTable({len(self):,} prefixes)"


def _crossed(hops: str, origins: Mapping[str, str | None]) -> Iterator[str]:
    before: set[str] = set()
    entered: set[str] = set()
    gap = False
    for hop in hops.split(" "):
        here = {origin for router in hop.split("|") if (origin := origins.get(router))}
        # Balanced paths of unequal length show both sides of a border at one hop.
        if new := here - before - entered:
            if gap and before and not here & before:
                yield SILENT
            yield "|".join(sorted(new))
            entered = new
        before, gap = here or before, not here


def read_ip2as(path: Inputs, *, skip_bad: bool = False) -> AsTable:
    """The table in a file, or in several (CAIDA keeps IPv4 and IPv6 apart). A default route is left out."""
    ledger = Ledger(skip_bad)
    parts = [_entries(item, ledger) for item in find_inputs(path, ReadOptions(), ledger)]
    prefixes = Prefixes(np.concatenate([part.table for part, _ in parts]))
    listed = np.concatenate([origins for _, origins in parts])
    nesting, places = Nesting.of(prefixes)
    origins = np.full(len(nesting.starts) + 1, _UNKNOWN, np.int64)
    _, first = np.unique(places, return_index=True)
    origins[:-1] = listed[first]
    return AsTable(nesting, origins)


def _entries(item: Input, ledger: Ledger) -> tuple[Prefixes, Ints]:
    lines = pl.Series(item.text(ledger).split("\n"), dtype=pl.String).str.strip_chars()
    entries = lines.str.extract_groups(_ENTRY).struct.unnest()
    texts, numbers = entries.select(
        prefix=pl.concat_str("address", "length", separator="/").fill_null(""),
        origin=(pl.col("high").cast(pl.Int64).fill_null(0) * 65536 + pl.col("low").cast(pl.Int64)).fill_null(
            0
        ),
    )
    prefixes, origins = Prefixes.parse(texts), numbers.to_numpy()
    sound = (prefixes.families > 0) & (origins < 1 << 32)
    if not sound.any():
        raise InputError(
            f"{item.name} is not a prefix-to-AS table. "
            'Its lines should read "192.0.2.0/24 64500" (pyasn) or "192.0.2.0 24 64500" (CAIDA pfx2as).'
        )
    bad = np.flatnonzero(~sound & ~lines.str.contains(_COMMENT).to_numpy())
    if len(bad) and bad[0] < sound.argmax() and not re.search(r"\d[.:]", lines[int(bad[0])]):
        bad = bad[1:]  # Column names.
    if len(bad):
        cause = f"{lines[int(bad[0])][:60]!r} is not a prefix and an AS number"
        ledger.bad(item.name, f"line {bad[0] + 1}", cause, len(bad))
    kept = np.flatnonzero(sound & (prefixes.lengths > 0))
    return prefixes[kept], origins[kept]
