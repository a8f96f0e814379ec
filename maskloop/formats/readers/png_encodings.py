"""Detects how the pixels of mask PNGs encode objects, and decodes them."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import numpy as np
from numpy.typing import NDArray

from maskloop.config.read_options import LabelFormat, describe_option
from maskloop.errors import InputError
from maskloop.formats.readers.png_directory import PngDecoder
from maskloop.masks.label_maps import split_label_map
from maskloop.masks.label_png import read_label_png
from maskloop.masks.mask import Mask
from maskloop.media.image_io import open_image

if TYPE_CHECKING:
    from PIL.ImageFile import ImageFile

# A pixel is a 16-bit id, a palette index, a gray level, a color or a KITTI-STEP code, or is thresholded.
PngEncoding = Literal["16-bit", "palette", "gray", "color", "step", "binary"]
PackedColors = NDArray[np.uint32]  # Shape (height, width), of 0xRRGGBB values with alpha already applied.

STEP_VOID = 255
STEP_CLASSES = {11: "pedestrian", 13: "car"}
_STEP_LAST_CLASS = 18
_SAMPLE_COUNT = 6
_MAX_INSPECTED_IMAGES = 48
_CHANNEL_TOLERANCE = 32  # In 8-bit levels. It absorbs the noise of lossy compression and of network output.
_MAX_OBJECTS = 20_000


def detect_encoding(paths: Sequence[Path], label_format: LabelFormat | None) -> PngEncoding:
    """Return the encoding of one sequence's PNGs, from a sample of those that are not blank."""
    with open_image(paths[0]) as image:
        mode, palette = image.mode, np.reshape(image.getpalette() or (), (-1, 3)) if image.mode == "P" else None
    if label_format in ("binary-png", "step-png"):
        return "binary" if label_format == "binary-png" else "step"
    if mode == "I;16":
        return "16-bit"
    if palette is not None and (label_format == "id-png" or np.ptp(palette, axis=1).any() or not palette.any()):
        return "palette"
    samples = _sample_images(paths)
    values, counts, uniform_counts = _count_colors(samples)
    channels = _split_channels(values)
    is_gray = not np.ptp(channels, axis=1).any()
    if label_format == "id-png":
        return "gray" if is_gray else "color"
    if not is_gray and _is_kitti_step(channels, paths[0]):
        return "step"
    if _is_blended(channels, counts, uniform_counts, paths[0].parent.name):
        return "binary"
    if palette is not None:  # A PNG optimizer converts a grayscale image to a palette in arbitrary order.
        return "gray" if palette[0].any() else "palette"
    if not is_gray and values[0] != 0:
        raise InputError(
            f"{paths[0].parent.name} has no black pixels, which are the background of masks. "
            f"If each colour is an object, {describe_option('label_format', 'id-png')}"
        )
    return "gray" if is_gray else "color"


def get_decoder(encoding: PngEncoding) -> PngDecoder:
    def decode_png(path: Path, image: "ImageFile") -> dict[int, Mask]:
        if encoding == "binary":
            mask = Mask.from_pixels(_threshold_brightness(read_colors(image)))
            return {} if mask.is_empty else {1: mask}
        if (encoding, image.mode) in (("16-bit", "I;16"), ("palette", "P"), ("palette", "L"), ("gray", "L")):
            return read_label_png(path, image)
        colors = read_colors(image)
        is_gray = encoding == "gray" and np.array_equal(colors, (colors & 255) * 0x010101)
        if image.mode == "I;16" or not (is_gray or encoding in ("color", "step") or not colors.any()):
            raise InputError(f"{path.parent.name}/{path.name} is not a PNG of ids like the others; was it saved anew?")
        if len(np.unique(colors[:, 1:][colors[:, 1:] != colors[:, :-1]])) > _MAX_OBJECTS:
            raise InputError(f"{path.parent.name}/{path.name} has more than {_MAX_OBJECTS:,} colours, so it is no mask")
        return split_label_map(colors.astype(np.uint8) if is_gray else colors, np.arange(image.height), image.height)

    return decode_png


def read_colors(image: "ImageFile") -> PackedColors:
    """Return `image` composited over black. If all visible pixels are black, return its alpha channel as gray."""
    if image.mode == "I;16":
        pixels_16_bit = np.asarray(image).astype(np.uint32)
        return (pixels_16_bit >> 8 if pixels_16_bit.max() > 255 else pixels_16_bit) * np.uint32(0x010101)
    if image.tile and ";16" in str(image.tile[0].args):
        raise InputError("masks with 16 bits in several channels cannot be read; save them with one channel")
    pixels = np.asarray(image.convert("RGBA")).astype(np.uint32)
    rgb, alpha = pixels[..., :3], pixels[..., 3:]
    if alpha.min() < 255:
        rgb = (rgb * alpha + 127) // 255 if rgb[alpha[..., 0] > 0].any() else alpha.repeat(3, axis=2)
    return np.asarray(rgb[..., 0] << 16 | rgb[..., 1] << 8 | rgb[..., 2], np.uint32)


def is_mask_like(path: Path) -> bool:
    """Return whether the image has the large uniform regions of a mask, which camera images lack."""
    with open_image(path) as image:
        pixels = np.asarray(image)
    return len(pixels) > 1 and bool((pixels[1:] != pixels[:-1]).mean() < 0.1 and pixels.min() == 0)


def _sample_images(paths: Sequence[Path]) -> list[PackedColors]:
    """Return up to `_SAMPLE_COUNT` images from across `paths`, preferring those that are not blank."""
    sample_indices = np.unique(np.linspace(0, len(paths) - 1, _MAX_INSPECTED_IMAGES).astype(int)).tolist()
    stride = max(len(sample_indices) // _SAMPLE_COUNT, 1)
    samples: list[PackedColors] = []
    for index in (index for offset in range(stride) for index in sample_indices[offset::stride]):
        with open_image(paths[index]) as image:
            colors = read_colors(image)
        samples += [colors] if colors.any() else []
        if len(samples) == _SAMPLE_COUNT:
            break
    return samples or [colors]


def _count_colors(samples: list[PackedColors]) -> tuple[NDArray[np.uint32], NDArray[np.int64], NDArray[np.int64]]:
    """Return the sorted colors, the pixel count of each, and its count of uniform 2x2 blocks, all of shape (N,)."""
    foreground, blocks = [], []
    for colors in samples:
        top_left = colors[:-1, :-1]
        is_uniform = (top_left == colors[1:, :-1]) & (top_left == colors[:-1, 1:]) & (top_left == colors[1:, 1:])
        foreground.append(colors[colors > 0])
        blocks.append(top_left[is_uniform & (top_left > 0)])
    values, counts = np.unique(np.concatenate(foreground), return_counts=True)
    uniform_counts = np.bincount(values.searchsorted(np.concatenate(blocks)), minlength=len(values))
    if black_count := sum(colors.size for colors in samples) - counts.sum():
        return np.insert(values, 0, 0), np.insert(counts, 0, black_count), np.insert(uniform_counts, 0, black_count)
    return values, counts, uniform_counts


def _split_channels(colors: NDArray[np.uint32]) -> NDArray[np.int16]:
    """Unpack `colors`, uint32 of any shape, into int16 of shape (..., 3) with red, green and blue."""
    return np.stack([colors >> 16, colors >> 8 & 255, colors & 255], axis=-1).astype(np.int16)


def _is_blended(
    channels: NDArray[np.int16], counts: NDArray[np.int64], uniform_counts: NDArray[np.int64], directory_name: str
) -> bool:
    """Return whether the colors represent one object with smoothed edges, rather than the ids of several.

    `channels` is int16 of shape (N, 3). `counts` and `uniform_counts` are int64 of shape (N,), from `_count_colors`. An
    id fills a region, whereas each level of a smoothed edge forms a thin line.
    """
    brightness = channels.max(axis=1)
    is_thin, is_bright = (
        (uniform_counts < 0.4 * counts) & (brightness > 0),
        brightness >= max(brightness.max() - _CHANNEL_TOLERANCE, 1),
    )
    if brightness.max() < 128:
        return False
    peak_index = int(np.argmax(counts * is_bright))
    is_other_color = (brightness > 0) & (np.arange(len(counts)) != peak_index)
    if (
        not (is_thin & is_other_color & (brightness >= _CHANNEL_TOLERANCE)).any()
        or 2 * (is_thin & is_other_color).sum() <= is_other_color.sum()
    ):
        return False
    is_intermediate = (brightness >= _CHANNEL_TOLERANCE) & (
        np.abs(channels - channels[peak_index]).max(axis=1) > _CHANNEL_TOLERANCE
    )
    if counts[is_intermediate & is_thin].sum() > 0.3 * counts.sum():
        raise InputError(f"{directory_name} holds no masks: its images have the many shades of a photograph")
    # A second object is a region of another color with far more pixels than any level of a blended edge.
    plateau_counts, edge_counts = counts[is_intermediate & ~is_thin], counts[is_intermediate & is_thin]
    if plateau_counts.max(initial=0) > max(
        0.01 * counts[peak_index], 10 * np.median(edge_counts) if len(edge_counts) else 0
    ):
        raise InputError(
            f"{directory_name} has masks of several shades whose edges are blended, "
            "so its objects cannot be told apart. "
            f"Save them without smoothing, or {describe_option('label_format', 'binary-png (one object)', 'id-png')}"
        )
    return True


def _is_kitti_step(channels: NDArray[np.int16], path: Path) -> bool:
    """Return whether `channels` (N, 3) are KITTI-STEP's: a Cityscapes class in red, an instance in green and blue."""
    classes, has_instance = channels[:, 0], channels[:, 1:].any(axis=1)
    if not ((classes <= _STEP_LAST_CLASS) | (classes == STEP_VOID)).all():
        return False
    is_tracked = np.isin(classes[has_instance], list(STEP_CLASSES))
    return "panoptic_maps" in path.absolute().parts[-4:] or bool(len(is_tracked) and is_tracked.all())


def _threshold_brightness(colors: PackedColors) -> NDArray[np.bool_]:
    """Return a bool (height, width) array of the pixels of at least half brightness.

    In an image of black and one other brightness, every pixel that is not black is selected.
    """
    brightness = _split_channels(colors).max(axis=2)
    is_two_valued = np.count_nonzero(np.bincount(brightness.ravel())[1:]) == 1 and not brightness.all()
    return np.asarray(brightness >= (1 if is_two_valued else 128))
