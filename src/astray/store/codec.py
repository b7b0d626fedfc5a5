"""Annotated dataclasses to bytes and back, as MessagePack. Reading builds data and never runs code.

Fields may be what msgspec knows (numbers, strings, times, lists, dicts, dataclasses, optionals), NumPy arrays
of numbers, and Polars frames and series. A field annotated `Any` comes back as plain data.
"""

import io
from typing import Any, TypeVar

import msgspec
import numpy as np
import polars as pl

Value = TypeVar("Value")


def encode(value: Any) -> bytes:
    """The value as bytes."""
    return msgspec.msgpack.encode(value, enc_hook=_plain)


def decode(data: bytes, kind: type[Value]) -> Value:
    """The value of this type that the bytes hold.

    >>> decode(encode([np.arange(2)]), list[np.ndarray])
    [array([0, 1])]
    """
    return msgspec.msgpack.decode(data, type=kind, dec_hook=_restored)


def _plain(value: Any) -> Any:
    if isinstance(value, np.generic):
        return value.item()
    buffer = io.BytesIO()
    if isinstance(value, np.ndarray):
        np.save(buffer, value, allow_pickle=False)
    elif isinstance(value, pl.DataFrame | pl.Series):
        pl.DataFrame(value).write_ipc(buffer, compression="lz4")
    else:
        raise NotImplementedError(f"{type(value)} cannot be saved")
    return buffer.getbuffer()


def _restored(kind: type, data: bytes) -> Any:
    if kind in (pl.DataFrame, pl.Series):
        frame = pl.read_ipc(io.BytesIO(data))
        return frame.to_series() if kind is pl.Series else frame
    return np.load(io.BytesIO(data), allow_pickle=False)
