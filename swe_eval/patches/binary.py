"""Git's binary patches, decoded here because git would unpack one to any size that it states."""

import base64
import hashlib
import io
import zlib

from swe_eval.errors import PatchError
from swe_eval.patches.limits import Budget

_DAMAGED = "its binary data is damaged"


def apply_binary(before: bytes, lines: list[bytes], old_blob: bytes, budget: Budget) -> bytes:
    """New content, from a `literal` or `delta` line and the data after it."""
    # Binary data has no context, so the blob's id is all that ties it to a file.
    name = hashlib.new("sha256" if len(old_blob) == 64 else "sha1", b"blob %d\0" % len(before) + before)
    if old_blob.strip(b"0") and not name.hexdigest().encode().startswith(old_blob):
        raise PatchError("its binary data was made for other content")
    method, _, stated = lines[0].partition(b" ")
    try:
        size = int(stated)
        budget.handle(abs(size))
        unpacker = zlib.decompressobj()
        data = unpacker.decompress(b"".join(map(_decoded, lines[1:])), abs(size) + 1)
        if len(data) != size or not unpacker.eof:
            raise PatchError(_DAMAGED)
        return data if method == b"literal" else _apply_delta(before, io.BytesIO(data), budget)
    except (ValueError, IndexError, zlib.error):
        raise PatchError(_DAMAGED) from None


def _decoded(line: bytes) -> bytes:
    """The first letter counts the bytes: A to Z for 1 to 26, a to z for 27 to 52."""
    length = line[0] - ord("A") + 1 if line[:1].isupper() else line[0] - ord("a") + 27
    return base64.b85decode(line[1:70].rstrip())[:length]


def _apply_delta(source: bytes, delta: io.BytesIO, budget: Budget) -> bytes:
    source_size, size = _size(delta), _size(delta)
    budget.handle(size)
    result = bytearray()
    while step := delta.read(1):
        budget.handle(0, lines=10)
        if step[0] & 0x80:
            # The low seven bits say which bytes of an offset and a length follow.
            fields = bytes(delta.read(1)[0] if step[0] >> bit & 1 else 0 for bit in range(7))
            offset, length = int.from_bytes(fields[:4], "little"), int.from_bytes(fields[4:], "little")
            result += source[offset : offset + (length or 0x10000)]
        else:
            result += delta.read(step[0])
        if len(result) > size:
            break
    if (source_size, size) != (len(source), len(result)):
        raise PatchError(_DAMAGED)
    return bytes(result)


def _size(delta: io.BytesIO) -> int:
    size = 0
    for shift in range(0, 63, 7):
        byte = delta.read(1)[0]
        size |= (byte & 0x7F) << shift
        if byte < 0x80:
            return size
    raise PatchError(_DAMAGED)
