"""Detects lost frames in AVI files, which FFmpeg skips without an error if the index is incomplete."""

import re
import struct
from collections.abc import Iterator
from pathlib import Path

_CHUNK_HEADER = struct.Struct("<4sI")
_CHUNK_ID_PATTERN = re.compile(rb"[\w ]{4}")
_UNKNOWN_LENGTH = 1 << 30  # The frame count that FFmpeg writes when its output is a pipe.


def find_first_lost_frame(
    path: Path, stream_index: int, stated_frame_count: int, packet_sizes: list[int]
) -> int | None:
    """Return the index of the first lost frame, or None if the stream is complete.

    `packet_sizes` are the sizes in bytes of the packets that FFmpeg demuxed. `stated_frame_count` comes from the
    header, and includes empty frames.
    """
    if not len(packet_sizes) < stated_frame_count < _UNKNOWN_LENGTH:
        return None
    chunk_sizes = list(_read_chunk_sizes(path, stream_index))
    nonempty_sizes = [size for size in chunk_sizes if size]
    if len(chunk_sizes) >= stated_frame_count and len(nonempty_sizes) == len(packet_sizes):
        return None
    mismatch_indices = (
        index
        for index, (chunk_size, packet_size) in enumerate(zip(nonempty_sizes, packet_sizes, strict=False))
        if chunk_size != packet_size
    )
    return next(mismatch_indices, min(len(nonempty_sizes), len(packet_sizes)))


def _read_chunk_sizes(path: Path, stream_index: int) -> Iterator[int]:
    """Yield the size in bytes of each frame chunk of `stream_index`, up to the first invalid chunk header."""
    with path.open("rb") as file:
        while len(header := file.read(_CHUNK_HEADER.size)) == _CHUNK_HEADER.size and _CHUNK_ID_PATTERN.match(header):
            chunk_id, size = _CHUNK_HEADER.unpack(header)
            if chunk_id in (b"%02ddb" % stream_index, b"%02ddc" % stream_index):
                yield size
            file.seek(4 if chunk_id in (b"RIFF", b"LIST") else size + size % 2, 1)
