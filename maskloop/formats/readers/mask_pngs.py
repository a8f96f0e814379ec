"""Reads a directory with one PNG per frame, and detects its format from the pixel values."""

from functools import partial

from maskloop.errors import InputError
from maskloop.formats.readers import davis, kitti_step, mots_png
from maskloop.formats.readers.interface import FileProbe, LabelSource
from maskloop.formats.readers.png_directory import decode_pngs, register_image_frames
from maskloop.formats.readers.png_encodings import detect_encoding, get_decoder
from maskloop.labels import LabelFile

NAME = "PNG masks"


def matches_format(probe: FileProbe) -> bool:
    return probe.png_mode is not None


def list_sources(probe: FileProbe) -> list[LabelSource]:
    """Return one source. Its format is provisional, since only decoding all images determines it."""
    return [
        LabelSource(
            probe.path, mots_png.NAME if probe.png_mode == "I;16" else davis.NAME, partial(_read_sequence, probe)
        )
    ]


def _read_sequence(probe: FileProbe) -> LabelFile:
    directory, label_format = probe.path, probe.options.label_format
    file = LabelFile(directory.name, NAME)
    images = register_image_frames(file, probe.mask_names)
    encoding = detect_encoding([directory / name for name in images.values()], label_format)
    if label_format == "mots-png" and encoding != "16-bit":
        raise InputError(f"{directory.name} has PNGs of 8 bits, but those of the label format mots-png have 16")
    objects = list(decode_pngs(file, directory, images, get_decoder(encoding)))
    if encoding == "step":
        kitti_step.add_labels(file, objects)
    elif encoding == "16-bit" and mots_png.has_class_ids(directory, {value for _, value, _ in objects}, label_format):
        mots_png.add_labels(file, directory, objects)
    else:
        davis.add_labels(file, directory, objects, encoding)
    return file
