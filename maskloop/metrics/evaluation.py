"""Scores result files against ground-truth files."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, NotRequired, TypedDict

from maskloop.config.read_options import DEFAULT_READ_OPTIONS, ReadOptions
from maskloop.datasets.archives import open_unpacked_archive
from maskloop.datasets.discovery import discover_dataset
from maskloop.datasets.layout import DatasetLayout, SequenceLabelSources
from maskloop.datasets.loading import find_image_directory, read_media_info, read_sources
from maskloop.datasets.sequence_names import index_by_name
from maskloop.errors import InputError
from maskloop.formats.renumbered_frames import read_original_frames
from maskloop.formats.sidecars import read_sequence_list
from maskloop.labels import IGNORE, LabelFile, normalize_name
from maskloop.media.image_io import find_frames
from maskloop.metrics.accumulator import MatchingRule, MetricAccumulator, MetricScores, accumulate_metrics, combine
from maskloop.metrics.class_matching import ClassMatcher
from maskloop.metrics.frame_selection import FrameSelection
from maskloop.metrics.pairing import match_frames
from maskloop.progress import ProgressCallback, ignore_progress

PathLike = str | os.PathLike[str]


class EvaluationReport(TypedDict):
    combined: dict[str, MetricScores]  # By class.
    sequences: dict[str, dict[str, MetricScores]]
    notes: NotRequired[list[str]]  # Present if anything was omitted or inferred.


class SequencePair(NamedTuple):
    name: str
    truth: LabelFile
    results: LabelFile


def evaluate(
    truth: PathLike,
    results: PathLike,
    *,
    rule: MatchingRule = "paper",
    boxes: bool | None = None,
    seqmap: PathLike | None = None,
    class_map: Mapping[str, str] | None = None,
    frames: FrameSelection = "auto",
    options: ReadOptions = DEFAULT_READ_OPTIONS,
    progress: ProgressCallback = ignore_progress,
) -> EvaluationReport:
    """Score `results` against `truth`. Each is a file, a directory or a zip archive in any supported format.

    Two single files are treated as one sequence. Otherwise, sequences are paired by name.
    """
    notes: list[str] = []
    with (
        open_unpacked_archive(Path(truth), progress) as truth_root,
        open_unpacked_archive(Path(results), progress) as results_root,
    ):
        selected_sequences = read_sequence_list(Path(seqmap)) if seqmap else None
        truth_layout, result_layout = find_labels(truth_root, options), find_labels(results_root, options)
        pairs = read_sequence_pairs(
            truth_layout, result_layout, selected_sequences, boxes, class_map or {}, frames, notes, progress
        )
        report = build_report(
            {name: accumulate_metrics(*files, rule=rule, boxes=boxes, mot20=is_mot20(name)) for name, *files in pairs}
        )
    if notes:
        report["notes"] = notes
    return report


def read_sequence_pairs(
    truth_layout: DatasetLayout,
    result_layout: DatasetLayout,
    selected_sequences: Mapping[str, int | None] | None,
    boxes: bool | None,
    class_map: Mapping[str, str],
    frames: FrameSelection,
    notes: list[str],
    progress: ProgressCallback,
) -> Iterator[SequencePair]:
    """Yield each sequence ready to be scored, and append to `notes`. Scores are valid only after the last item."""
    pairs = _pair_sequences(truth_layout, result_layout, selected_sequences)
    seqmaps = [selected_sequences] if selected_sequences else truth_layout.sequence_lists

    def read_aligned_pairs() -> Iterator[SequencePair]:
        for index, (name, (truth_sources, result_sources)) in enumerate(pairs.items()):
            progress(f"Scoring {name}", index, len(pairs))
            truth, results = (
                read_sequence(truth_layout, truth_sources, boxes),
                read_sequence(result_layout, result_sources, boxes),
            )
            # Use the maximum, since KITTI's test sequences share their names with training sequences.
            last_frame = max((seqmap.get(name) or 0 for seqmap in seqmaps), default=0)
            if frames != "labelled" and not (truth.source_frames or results.frames):
                _check_last_frame(results, name, last_frame)
            sequence_notes: list[str] = []
            yield SequencePair(name, *match_frames(truth, results, frames, sequence_notes, is_complete=last_frame > 0))
            notes.extend(f"{name}: {note}" for note in sequence_notes)

    return match_classes(read_aligned_pairs(), len(pairs), class_map, notes)


def match_classes(
    pairs: Iterable[SequencePair], pair_count: int, class_map: Mapping[str, str], notes: list[str]
) -> Iterator[SequencePair]:
    """Yield the pairs with corresponding class names, and raise an `InputError` at the end if there are none."""
    matcher, empty_pairs = ClassMatcher(class_map, pair_count, notes), []
    for pair in pairs:
        if any(label.class_name != IGNORE and not label.switched_off for label in pair.truth.labels):
            yield SequencePair(pair.name, *matcher.match_classes(pair.truth, pair.results))
        else:
            empty_pairs.append(pair)
    for pair in empty_pairs:
        yield SequencePair(pair.name, *matcher.match_classes(pair.truth, pair.results))
    matcher.validate_matches()


def build_report(accumulators: Mapping[str, Mapping[str, MetricAccumulator]]) -> EvaluationReport:
    """Return the scores per sequence and combined, from `accumulators` by sequence name and class name."""
    return EvaluationReport(
        combined={
            class_name: accumulator.scores() for class_name, accumulator in combine(accumulators.values()).items()
        },
        sequences={
            sequence_name: {class_name: accumulator.scores() for class_name, accumulator in by_class.items()}
            for sequence_name, by_class in accumulators.items()
        },
    )


def build_report_table(report: EvaluationReport) -> tuple[list[str], list[list[object]]]:
    """Return the headers, and one row per class of each sequence, followed by the combined rows."""
    sections = [*report["sequences"].items(), ("combined", report["combined"])]
    rows: list[list[object]] = [
        [sequence_name, class_name, *scores.values()]
        for sequence_name, by_class in sections
        for class_name, scores in by_class.items()
    ]
    return ["Sequence", "Class", *next(iter(report["combined"].values()), ())], rows


def is_mot20(sequence: str) -> bool:
    return sequence.upper().startswith("MOT20")


def find_labels(path: Path, options: ReadOptions = DEFAULT_READ_OPTIONS) -> DatasetLayout:
    """Discover the labels at `path`. Both sides share `options`, so they apply only if reading fails without them."""
    if options != DEFAULT_READ_OPTIONS:
        with suppress(InputError):
            layout = find_labels(path)
            for label_sources in layout.labeled_sequences:
                read_sequence(layout, label_sources)
            return layout
    return discover_dataset(path, as_labels=True, options=options).require_labels()


def read_sequence(layout: DatasetLayout, label_sources: SequenceLabelSources, boxes: bool | None = None) -> LabelFile:
    """Read a sequence's labels, with the frame numbers from the adjacent images or from an export's frame table."""
    source = label_sources.sources[-1 if boxes else 0]
    image_directory = find_image_directory(layout, label_sources)
    (file,) = read_sources(
        label_sources._replace(sources=[source]), lambda: read_media_info(image_directory) if image_directory else None
    )
    if file.frames is None and file.counted_from is None and image_directory:
        file.frames = sorted({*find_frames(image_directory), *(label.frame for label in file.labels)})
    if file.frames and not file.source_frames:
        original_frames = read_original_frames(source.path)
        file.source_frames = original_frames if original_frames and len(original_frames) == len(file.frames) else None
    return file


def _pair_sequences(
    truth_layout: DatasetLayout, result_layout: DatasetLayout, selected_sequences: Mapping[str, object] | None = None
) -> dict[str, tuple[SequenceLabelSources, SequenceLabelSources]]:
    """Pair the sequences by name. Reject missing results, since omitting them could raise a score."""
    is_single_file = (
        len(result_layout.labeled_sequences) == 1
        and result_layout.labeled_sequences[0].sources[0].path == result_layout.root
    )
    if len(truth_layout.labeled_sequences) == len(result_layout.labeled_sequences) == 1 and (
        is_single_file or truth_layout.labeled_sequences[0].sources[0].path == truth_layout.root
    ):
        return {
            truth_layout.labeled_sequences[0].names[0]: (
                truth_layout.labeled_sequences[0],
                result_layout.labeled_sequences[0],
            )
        }
    results = index_by_name((sources.names, sources) for sources in result_layout.labeled_sequences)
    candidates = {
        truth.names[0]: (
            truth,
            next((results[normalize_name(name)] for name in truth.names if normalize_name(name) in results), None),
        )
        for truth in truth_layout.labeled_sequences
    }
    pairs = {name: (truth, result) for name, (truth, result) in candidates.items() if result}
    if (
        selected_sequences is None
        and pairs
        and (is_single_file or any(seqmap.keys() == pairs.keys() for seqmap in truth_layout.sequence_lists))
    ):
        return pairs  # A single result file selects its sequence, and the results of a whole split select that split.
    expected_names = list(candidates if selected_sequences is None else selected_sequences)
    requested_names = [result_layout.labeled_sequences[0].names[0]] if is_single_file and not pairs else expected_names
    if missing_names := [name for name in requested_names if name not in candidates]:
        raise InputError(f"{truth_layout.root.name} has no ground truth for sequence {', '.join(missing_names)}")
    if missing_names := [name for name in expected_names if name not in pairs]:
        raise InputError(
            f"{result_layout.root.name} has no results for sequence {', '.join(missing_names)}; "
            "to score a part, name one file of results or a seqmap"
        )
    return {name: pairs[name] for name in expected_names}


def _check_last_frame(file: LabelFile, sequence_name: str, last_frame: int) -> None:
    if (
        last_frame
        and file.counted_from is None
        and (excess_label := next((label for label in file.labels if label.frame > last_frame), None))
    ):
        raise InputError(
            f"{file.describe_location(excess_label)}: frame {excess_label.frame} "
            f"lies past the end of {sequence_name} in its seqmap; "
            'to score only the frames that have ground truth, choose --frames labelled (in the browser, "Frames")'
        )
