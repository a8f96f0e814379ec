"""Stores frames so that browsers, models and trainers all see the same upright pixels."""

from pathlib import Path

from PIL import ExifTags, Image, ImageOps

from maskloop.media.image_io import open_image

_COLOR_METADATA = {"icc_profile", "gamma", "chromaticity", "transparency"}


def copy_frame(source: Path, frame_number: int, directory: Path) -> tuple[str, tuple[int, int]]:
    """Store a single-page 8-bit image as `frame_number`. Return the stored file's name and (width, height)."""
    with open_image(source) as image:
        size, suffix = image.size, _get_copyable_suffix(image)
        if suffix:
            image.draft(None, (1, 1))  # Detects a damaged JPEG without decoding it at full resolution.
            image.load()
        else:
            converted_image = convert_to_upright_rgb(image)
    if not suffix:
        return save_frame(converted_image, frame_number, directory, lossless=True), converted_image.size
    name, content = f"{frame_number:06d}{suffix}", source.read_bytes()
    # A JPEG's APP2 segments hold its colour profile and point to its HDR gain map. Only browsers would apply those.
    for segment in (data for marker, data in getattr(image, "applist", ()) if marker == "APP2"):
        content = content.replace(b"\xff\xe2" + (len(segment) + 2).to_bytes(2) + segment, b"", 1)
    return write_file_atomically(directory, name, content), size


def write_file_atomically(directory: Path, name: str, content: bytes) -> str:
    """Write a file that appears only when it is complete, and return `name`."""
    (directory / f".{name}").write_bytes(content)
    (directory / f".{name}").replace(directory / name)
    return name


def save_frame(image: Image.Image, frame_number: int, directory: Path, lossless: bool) -> str:
    """Write `image` atomically, as a PNG if `lossless` is set and else as a JPEG. Return the file name."""
    name = f"{frame_number:06d}{'.png' if lossless else '.jpg'}"
    image.save(directory / f".{name}", compress_level=1, quality=95, subsampling="4:4:4")
    (directory / f".{name}").replace(directory / name)
    return name


def _get_copyable_suffix(image: Image.Image) -> str | None:
    """Return the suffix for an unchanged copy, or None if browsers and Pillow may render `image` differently."""
    if image.getexif().get(ExifTags.Base.Orientation, 1) != 1 or image.mode not in ("RGB", "L"):
        return None
    if image.format in ("JPEG", "MPO"):
        return ".jpg"
    needs_conversion = _COLOR_METADATA & image.info.keys() or getattr(image, "is_animated", False)
    return ".png" if image.format == "PNG" and not needs_conversion else None


def convert_to_upright_rgb(image: Image.Image) -> Image.Image:
    """Return a copy of the current page of an 8-bit image, without its metadata."""
    converted = ImageOps.exif_transpose(image).convert("RGB")
    converted.info.clear()
    return converted
