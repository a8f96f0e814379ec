"""Writes the benchmark's datasets. KITTI MOTS val has no images here, so each sequence repeats one gray JPEG."""

from dataclasses import replace
from pathlib import Path

from PIL import Image

from harness.data_directory import DATA_DIRECTORY
from maskloop.api import Clip, Dataset, read_dataset, write_dataset
from maskloop.config.export_formats import ExportFormat
from maskloop.formats.sidecars import read_sequence_list

KITTI_DIRECTORY = DATA_DIRECTORY / "scoring/kitti_mots"
SEQUENCE_LENGTHS = {
    name: count or 0 for name, count in read_sequence_list(KITTI_DIRECTORY / "evaluate_mots.seqmap.val").items()
}


def write_kitti_val(
    target: Path, format: ExportFormat, sequence_name: str | None = None, repeat_count: int = 1
) -> Path:
    """Export KITTI MOTS val, or only `sequence_name`, with each sequence `repeat_count` times under new track ids."""
    classes, clips = read_dataset(
        KITTI_DIRECTORY / "gt" / f"{sequence_name}.txt" if sequence_name else KITTI_DIRECTORY / "gt"
    )

    def add_images(clip: Clip) -> Clip:
        image_path, length = target.parent / f"{clip.name}.jpg", SEQUENCE_LENGTHS[clip.name]
        Image.new("RGB", (clip.width, clip.height), "grey").save(image_path)
        labels = [
            label._replace(
                frame=label.frame + repetition * length,
                track=None if label.track is None else label.track + 100 * repetition,
            )
            for repetition in range(repeat_count)
            for label in clip.labels
        ]
        return replace(clip, frames=range(repeat_count * length), labels=labels, image=lambda frame: image_path)

    write_dataset(Dataset(classes, map(add_images, clips)), target, format)
    return target


def write_repeated_mots_text(source: Path, target: Path, repeat_count: int) -> Path:
    """Copy the MOTS text files in `source` to `target`, each repeated `repeat_count` times under new track ids."""
    target.mkdir()
    for name, length in SEQUENCE_LENGTHS.items():
        rows = [line.split(" ", 2) for line in (source / f"{name}.txt").read_text().splitlines(keepends=True)]
        with (target / f"{name}.txt").open("w") as file:
            for repetition in range(repeat_count):
                file.writelines(
                    f"{int(frame) + repetition * length} {int(object_id) + repetition * 20_000} {remaining_fields}"
                    for frame, object_id, remaining_fields in rows
                )
    return target
