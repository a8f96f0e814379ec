"""The size and CRC-32 of a file."""

import zlib
from typing import BinaryIO, NamedTuple

CHUNK_BYTES = 1 << 20


class Checksum(NamedTuple):
    size: int
    crc32: int


def compute_checksum(file: BinaryIO) -> Checksum:
    size = crc32 = 0
    while chunk := file.read(CHUNK_BYTES):
        size, crc32 = size + len(chunk), zlib.crc32(chunk, crc32)
    return Checksum(size, crc32)
