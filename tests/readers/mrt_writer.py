"""Just enough of RFC 6396 and RFC 8050 to write MRT files for tests."""

from ipaddress import ip_address, ip_network
from struct import pack

TIME = 1_700_000_000
PEER = "192.0.2.1"


def record(kind, subtype, body, time=TIME):
    return pack(">IHHI", time, kind, subtype, len(body)) + body


def nlri(*prefixes, path_id=None):
    """A list of prefixes. Bytes stand as they are."""
    parts = []
    for prefix in prefixes:
        if isinstance(prefix, str):
            block = ip_network(prefix)
            prefix = bytes([block.prefixlen]) + block.network_address.packed[: (block.prefixlen + 7) // 8]
        parts.append((b"" if path_id is None else pack(">I", path_id)) + prefix)
    return b"".join(parts)


def attribute(code, value):
    return pack(">BBH", 0x50, code, len(value)) + value


def as_path(path, width=4, code=2):
    """A number in `path` is a hop, and a tuple a set."""
    segments = [(1, hop) if isinstance(hop, tuple) else (2, (hop,)) for hop in path]
    value = b"".join(
        bytes([kind, len(ases)]) + b"".join(n.to_bytes(width) for n in ases) for kind, ases in segments
    )
    return attribute(code, value)


def reach(prefixes, safi=1):
    return attribute(14, pack(">HBB", 2, safi, 16) + bytes(16) + b"\0" + prefixes)


def unreach(prefixes):
    return attribute(15, pack(">HB", 2, 1) + prefixes)


def session(payload, subtype=4, peer=PEER, time=TIME, microseconds=None):
    address, width = ip_address(peer), 4 if subtype in (4, 5, 7, 9) else 2
    family = pack(">HH", 0, 1 if address.version == 4 else 2)
    body = (64500).to_bytes(width) + (64501).to_bytes(width) + family + address.packed * 2 + payload
    if microseconds is None:
        return record(16, subtype, body, time)
    return record(17, subtype, pack(">I", microseconds) + body, time)


def message(kind, body=b"", **options):
    return session(b"\xff" * 16 + pack(">HB", 19 + len(body), kind) + body, **options)


def update(announced=b"", attributes=b"", withdrawn=b"", **options):
    body = pack(">H", len(withdrawn)) + withdrawn + pack(">H", len(attributes)) + attributes + announced
    return message(2, body, **options)


def peer_table(*peers, time=TIME):
    addresses = [ip_address(peer) for peer in peers]
    entries = b"".join(
        bytes([2 + (a.version == 6)]) + bytes(4) + a.packed + pack(">I", 64500) for a in addresses
    )
    return record(13, 1, bytes(4) + pack(">HH", 0, len(peers)) + entries, time)


def rib(prefix, paths, time=TIME, path_id=None):
    """A table entry with a path for each place in the table of peers, all learnt long before."""
    identifier = b"" if path_id is None else pack(">I", path_id)
    entries = b"".join(
        pack(">HI", peer, 1000) + identifier + pack(">H", len(as_path(path))) + as_path(path)
        for peer, path in paths.items()
    )
    subtype = (4 if ":" in prefix else 2) + 6 * (path_id is not None)
    return record(13, subtype, bytes(4) + nlri(prefix) + pack(">H", len(paths)) + entries, time)
