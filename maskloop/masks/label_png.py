"""Reads and writes label maps as PNGs, faster than general codecs because most rows repeat the previous row."""

import struct
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray
from zlib_ng import zlib_ng

from maskloop.masks.label_maps import LabelMap, encode_label_map_runs, split_label_map
from maskloop.masks.mask import Mask

if TYPE_CHECKING:  # Pillow is slow to import, and scoring text files does not need it.
    from PIL.ImageFile import ImageFile

_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_PIXEL_LAYOUTS = {"I;16B": ("I;16B", ">u2"), "P": ("L", "u1"), "L": ("L", "u1")}  # Mode and dtype by raw mode.
_FILTER_NONE, _FILTER_SUB, _FILTER_UP, _FILTER_PAETH = 0, 1, 2, 4


def write_label_png(path: Path, masks: Mapping[int, Mask], height: int, width: int, palette: bytes = b"") -> None:
    """Write `masks`, keyed by id, as a 16-bit grayscale PNG, or as an 8-bit indexed PNG if `palette` is given.

    The masks are not rasterized. The Up filter stores each byte minus the byte above it, which is 0 except where a run
    starts.
    """
    starts, ids = encode_label_map_runs(masks, height * width)
    dtype = np.dtype("u1" if palette else ">u2")
    values = ids.astype(dtype)
    rows = np.zeros((height, 1 + width * dtype.itemsize), np.uint8)
    rows[:, 0], filtered = _FILTER_UP, rows[:, 1:].view(dtype)
    x, y = np.divmod(starts[1:], height)
    filtered[y, x] = (values[1:].view(np.uint8) - values[:-1].view(np.uint8)).view(dtype)
    filtered[0] = values[starts.searchsorted(np.arange(width) * height, "right") - 1]
    chunks = [
        b"IHDR" + struct.pack(">IIBB3x", width, height, 8 * dtype.itemsize, 3 if palette else 0),
        *([b"PLTE" + palette] if palette else []),
        b"IDAT" + zlib_ng.compress(rows.data, 2),
        b"IEND",
    ]
    encoded_chunks = (
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib_ng.crc32(chunk)) for chunk in chunks
    )
    path.write_bytes(_SIGNATURE + b"".join(encoded_chunks))


def read_label_png(path: Path, image: "ImageFile") -> dict[int, Mask]:
    """Return the masks, keyed by id, of the PNG `image`, which was opened from `path`."""
    return split_label_map(*_decode_distinct_rows(path, image), image.height)


def _decode_distinct_rows(path: Path, image: "ImageFile") -> tuple[LabelMap, NDArray[np.intp]]:
    """Return the rows that differ from their predecessor, shape (R, width), and their row indices, shape (R,).

    The result may include repeated rows. Every omitted row equals the row above it.
    """
    from PIL import Image

    layout = _PIXEL_LAYOUTS.get(str(image.tile[0].args)) if image.tile else None
    if layout is None or image.info.get("interlace"):
        label_map = np.asarray(image)
        return label_map.view(np.uint8) if label_map.dtype == bool else label_map, np.arange(len(label_map))
    mode, dtype = layout
    rows = _decompress_scanlines(path.read_bytes(), image.height, 1 + image.width * np.dtype(dtype).itemsize)
    filters = rows[1:, 0]
    has_zero_difference = ((filters == _FILTER_UP) | (filters == _FILTER_PAETH)) & (rows[1:, 1:].max(axis=1) == 0)
    is_repeated = ((filters == _FILTER_NONE) | (filters == _FILTER_SUB)) & (rows[1:] == rows[:-1]).all(axis=1)
    row_starts = np.flatnonzero(np.append(True, ~(has_zero_difference | is_repeated)))
    # Pillow reverses the filters of the remaining rows, which it accepts only as a zlib stream.
    decoded = Image.new(mode, (image.width, len(row_starts)), None)
    decoded.frombytes(zlib_ng.compress(rows[row_starts].data, 0), "zip", mode)
    return np.frombuffer(decoded.tobytes(), dtype).reshape(len(row_starts), -1), row_starts


def _decompress_scanlines(png_bytes: bytes, height: int, row_bytes: int) -> NDArray[np.uint8]:
    """Return the filtered scanlines, uint8 of shape (height, row_bytes). Column 0 holds the filter type."""
    offset, idat_chunks = len(_SIGNATURE), []
    while offset + 8 <= len(png_bytes):
        length, chunk_type = struct.unpack_from(">I4s", png_bytes, offset)
        idat_chunks += [png_bytes[offset + 8 : offset + 8 + length]] if chunk_type == b"IDAT" else []
        offset += length + 12
    decompressor = zlib_ng.decompressobj()
    try:
        rows = decompressor.decompress(b"".join(idat_chunks), height * row_bytes + 1)
    except zlib_ng.error as error:  # type: ignore[misc]  # Its stubs call the class an instance.
        raise ValueError(error) from error
    if not decompressor.eof:
        raise ValueError(f"the zlib stream does not end after the {height} scanlines that the header states")
    return np.frombuffer(rows, np.uint8).reshape(height, row_bytes)
