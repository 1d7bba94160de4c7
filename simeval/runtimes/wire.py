"""Messages between the host and the agent: two lengths, a JSON object, and raw bytes."""

from __future__ import annotations

import json
import struct
from typing import IO, Any

_LENGTHS = struct.Struct(">II")
MOST_JSON_BYTES = 1 << 20
MOST_DATA_BYTES = 1 << 28  # an RGB image of 8192x8192 fits


def send(stream: IO[bytes], message: dict[str, Any], data: bytes = b"") -> None:
    text = json.dumps(message).encode()
    _check(len(text), len(data))
    write_all(stream, _LENGTHS.pack(len(text), len(data)) + text)
    write_all(stream, data)


def receive(stream: IO[bytes]) -> tuple[dict[str, Any], bytes]:
    """Raises EOFError where the stream ends, and ValueError on what is not a message."""
    text_bytes, data_bytes = _LENGTHS.unpack(read_exactly(stream, _LENGTHS.size))
    _check(text_bytes, data_bytes)
    message = json.loads(read_exactly(stream, text_bytes))
    if not isinstance(message, dict):
        raise ValueError("a message is not a JSON object")
    return message, read_exactly(stream, data_bytes)


def write_all(stream: IO[bytes], data: bytes) -> None:
    rest = memoryview(data)
    while rest:
        rest = rest[stream.write(rest) :]
    stream.flush()


def read_exactly(stream: IO[bytes], count: int) -> bytes:
    parts = []
    while count:
        parts.append(stream.read(min(count, 1 << 20)))
        if not parts[-1]:
            raise EOFError
        count -= len(parts[-1])
    return b"".join(parts)


def _check(text_bytes: int, data_bytes: int) -> None:
    if text_bytes > MOST_JSON_BYTES or data_bytes > MOST_DATA_BYTES:
        raise ValueError(f"a message of {text_bytes} and {data_bytes} bytes is past the limit")
