"""Evaluates the zero-shot pre-labeler through the command line, on frames without labels."""

import resource
from collections import Counter
from pathlib import Path

from benchmarks.prelabel.kitti import CLASS_BY_SEQUENCE, KITTI_DIRECTORY, load_clip, print_scores, split_clip
from harness.installation import Installation
from maskloop.formats import read_labels
from maskloop.labels import Label
from maskloop.masks.mask import compute_iou_matrix
from maskloop.metrics import score_labels
from maskloop_models.prelabeling.labeled_clips import LabeledClip
from maskloop_server.annotations.tracks import get_exported_ids
from maskloop_server.context import AppContext
from maskloop_server.core.settings import Settings
from maskloop_server.db.models.sequences import Sequence
from maskloop_server.prelabels.suggestions import list_applicable_suggestions


def evaluate_zero_shot(cache_directory: Path, name: str) -> None:
    """Pre-label and score the sequence `name`.

    The installation stays in `cache_directory`, so a second run only scores.
    """
    home, export_directory, clip = cache_directory / f"home-{name}", cache_directory / f"export-{name}", load_clip(name)
    if not export_directory.exists():
        with Installation(home) as maskloop:
            maskloop.run_json_command("import", name, KITTI_DIRECTORY / "images" / name)
            start_seconds = _get_child_cpu_seconds()
            maskloop.run_json_command("prelabel", name)
            seconds = _get_child_cpu_seconds() - start_seconds
            peak_kilobytes = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
            print(f"{name}: {len(clip.frames)} frames in {seconds:.0f} s of CPU, at most {peak_kilobytes >> 10} MB")
            maskloop.run_json_command("export", name, export_directory)
    ground_truth, results = (
        read_labels(root / "instances_txt" / f"{name}.txt").labels for root in (KITTI_DIRECTORY, export_directory)
    )
    for title, subclip in ((name, clip), (f"{name}, last third", split_clip(clip)[1])):
        accumulators = score_labels(
            *([label for label in labels if label.frame in subclip.masks] for labels in (ground_truth, results))
        )
        print_scores(
            title,
            {
                key: accumulator.scores()
                for key, accumulator in accumulators.items()
                if key == CLASS_BY_SEQUENCE[name] or accumulator.counts["FP"]
            },
        )
    _evaluate_suggestions(home, clip, results)


def _evaluate_suggestions(home: Path, clip: LabeledClip, results: list[Label]) -> None:
    """Print whether each suggestion is correct.

    A track's true ID near a frame is the one that its masks match most often.
    """
    true_ids_by_track: dict[int | None, dict[int, int]] = {label.track: {} for label in results}
    for label in results:
        annotations = clip.masks[label.frame]
        for annotation, iou in zip(
            annotations,
            compute_iou_matrix([annotation.mask for annotation in annotations], [label.mask] if label.mask else []),
            strict=True,
        ):
            if iou[0] > 0.5:
                true_ids_by_track[label.track][label.frame] = annotation.track_id

    def get_majority_id(track_id: int, frames: range) -> int | None:
        matches = Counter(true_id for frame, true_id in true_ids_by_track.get(track_id, {}).items() if frame in frames)
        return max(matches, key=matches.__getitem__, default=None)

    with AppContext(Settings(home=home)).begin_transaction() as session:
        exported_ids = get_exported_ids(session, session.get_one(Sequence, 1))
        for suggestion in list_applicable_suggestions(session, [1]):
            before = get_majority_id(
                exported_ids[suggestion.earlier_track_id],
                range(suggestion.earlier_frame - 10, suggestion.earlier_frame + 1),
            )
            after = get_majority_id(exported_ids[suggestion.track_id], range(suggestion.frame, suggestion.frame + 10))
            correct_by_kind = {
                "merge": before == after,
                "split": before != after,
                "delete": not true_ids_by_track.get(exported_ids[suggestion.track_id]),
            }
            is_unlabeled = suggestion.kind != "delete" and None in (before, after)
            outcome = (
                "of an unlabelled object" if is_unlabeled else "right" if correct_by_kind[suggestion.kind] else "wrong"
            )
            print(
                f"  {suggestion.kind} {exported_ids[suggestion.track_id]} at frame {suggestion.frame}, "
                f"probability {suggestion.chance:.2f}: {outcome}"
            )


def _get_child_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
