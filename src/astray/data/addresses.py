"""IP addresses as labels: one spelling for each, and which of them mean something only locally."""

import re
from functools import lru_cache
from ipaddress import IPv6Address

# RFC 1918, carrier NAT (RFC 6598), link-local and unique-local, in canonical spelling.
LOCAL_ADDRESS = (
    r"^(?:(?:10\.\d+|192\.168|169\.254|172\.(?:1[6-9]|2\d|3[01])|100\.(?:6[4-9]|[7-9]\d|1[01]\d|12[0-7]))\.\d+\.\d+"
    r"|(?:f[cd][0-9a-f]{2}|fe[89ab][0-9a-f]):[0-9a-f:]+)$"
)
# Only a label that matches this can have another spelling: it has a colon, or a zero-padded octet.
MAYBE_RESPELT = r":|(?:^|\.)0\d+\.|\.0\d"

_DOTTED = re.compile(r"(\d{1,3})\.(\d{1,3})\.(\d{1,3})\.(\d{1,3})", re.ASCII)


@lru_cache(maxsize=1 << 18)
def canonical(label: str) -> str:
    """The one spelling of an address (RFC 5952; no zone; octets in decimal). Other labels stay as they are.

    >>> [canonical(label) for label in ("010.001.000.008", "2001:DB8:0:0::01", "::ffff:192.0.2.1", "007")]
    ['10.1.0.8', '2001:db8::1', '192.0.2.1', '007']
    """
    if ":" in label:
        try:
            address = IPv6Address(label.partition("%")[0])
        except ValueError:
            return label
        return str(address.ipv4_mapped or address)
    dotted = _DOTTED.fullmatch(label)
    if dotted and all(int(octet) < 256 for octet in dotted.groups()):
        return ".".join(str(int(octet)) for octet in dotted.groups())
    return label
