"""Entry points that run TrackEval and Datumaro as whole processes, without importing Maskloop."""

import sys
from pathlib import Path
from typing import Any


def score_with_trackeval(reader: str, truth: str, results: str, layout: str, *lengths: str) -> None:
    from harness.trackeval_baseline import compute_trackeval_report

    frame_counts = {name: int(count) for name, _, count in (argument.partition("=") for argument in lengths)}
    compute_trackeval_report(reader, Path(truth), Path(results), frame_counts, GT_LOC_FORMAT=layout)


def read_pngs(root: str) -> None:
    """Load MOTS PNGs with Datumaro. This is a lower bound for an import: masks are lazy, and are not stored."""
    import datumaro

    print(sum(len(item.annotations) for item in datumaro.Dataset.import_from(root, "mots")))


def store_pngs(root: str, target: str) -> None:
    import datumaro

    datumaro.Dataset.import_from(root, "mots").export(target, "datumaro_binary", save_media=True)


def write_pngs(root: str, target: str) -> None:
    """Convert COCO run-length masks to MOTS PNGs. Masks are passed as bool, since ids overflow Datumaro's uint8."""
    import datumaro

    def to_boolean_mask(mask: Any) -> Any:
        attributes = {"track_id": mask.attributes.get("track_id", 999)}
        return datumaro.Mask(lambda: mask.image.view(bool), label=mask.label, attributes=attributes)

    source = datumaro.Dataset.import_from(root, "coco_instances")
    # COCO repeats an ignore region for each class.
    items = (
        item.wrap(
            annotations=[
                to_boolean_mask(annotation)
                for annotation in item.annotations
                if annotation.type.name == "mask" and not (annotation.attributes["is_crowd"] and annotation.label)
            ]
        )
        for item in source
    )
    datumaro.Dataset.from_iterable(list(items), categories=source.categories()).export(
        target, "mots_png", save_media=True
    )


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
