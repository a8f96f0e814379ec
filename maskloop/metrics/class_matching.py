"""Reconciles the class names of ground truth and results, and rejects names that do not correspond."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from itertools import filterfalse
from operator import attrgetter

from maskloop.datasets.class_mapping import rename_classes
from maskloop.errors import InputError, format_name_list
from maskloop.formats.readers import mot
from maskloop.labels import IGNORE, Label, LabelFile, normalize_name
from maskloop.metrics.box_preprocessing import compute_box_ious, list_distractor_classes

_GENERIC_CLASS = "object"  # The class of every object in DAVIS, which has no classes.
# How a MOT file without `labels.txt` is read if it states no class, or a tracker's only class as 0 or 1.
_DEFAULT_MOT_CLASSES = {"pedestrian", "mot class 0", "mot class 1"}
_MAX_MISMATCH_FRACTION = 0.1  # The fraction of unclassified results that may match objects of another class.


class ClassMatcher:
    """Maps class names between ground truth and results.

    Call `match_classes` for each sequence, those without ground-truth objects last, and then `validate_matches`.
    """

    def __init__(self, class_map: Mapping[str, str], sequence_count: int, notes: list[str]) -> None:
        self._class_map, self._sequence_count, self._notes = class_map, sequence_count, notes
        self._inferred_map: dict[str, str] = {}
        self._truth_counts: Counter[str] = Counter()
        self._result_counts: Counter[str] = Counter()
        self._unclassified: set[str] = set()
        # By result class and truth class: results that lie on an object which no result of its own class lies on.
        self._mismatch_counts: Counter[tuple[str, str]] = Counter()

    def match_classes(self, truth: LabelFile, results: LabelFile) -> tuple[LabelFile, LabelFile]:
        """Return both sides with corresponding class names. They must number their frames alike."""
        mapped_classes = set(map(normalize_name, self._class_map))
        results = rename_classes(
            results,
            {
                name: target
                for name, target in _resolve_class_numbers(truth, results).items()
                if name not in mapped_classes
            },
        )
        results_are_default = _has_default_class(results, mapped_classes)
        is_either_default = results_are_default or _has_default_class(truth, mapped_classes)
        truth, results = rename_classes(truth, self._class_map), rename_classes(results, self._class_map)
        truth_counts, result_counts = count_truth_classes(truth), _count_classes(results.labels)
        truth_names, result_names = set(truth_counts), set(result_counts)
        inferred: dict[str, str] = {}
        if not truth_names:
            inferred = self._inferred_map
            if _GENERIC_CLASS in inferred.values():
                inferred = dict.fromkeys(result_names, _GENERIC_CLASS)
        elif {_GENERIC_CLASS} in (truth_names, result_names) and not truth_names & result_names:
            keeps_name = len(truth_names) == self._sequence_count == 1
            inferred = dict.fromkeys(truth_names | result_names, min(truth_names) if keeps_name else _GENERIC_CLASS)
        elif len(truth_names) == len(result_names) == 1 and is_either_default:
            inferred = {min(result_names): min(truth_names)}
        elif results_are_default:
            self._unclassified |= result_names
        if inferred := {name: target for name, target in inferred.items() if name != target}:
            self._record_inference(inferred)
            truth, results = rename_classes(truth, inferred), rename_classes(results, inferred)
            truth_counts, result_counts = count_truth_classes(truth), _count_classes(results.labels)
        self._truth_counts += truth_counts
        self._result_counts += result_counts
        suspect_classes = result_counts.keys() - (self._truth_counts.keys() - self._unclassified)
        if suspect_classes and truth_counts.keys() - suspect_classes:
            self._mismatch_counts += _count_class_mismatches(truth, results, suspect_classes, set(truth_counts))
        return truth, results

    def validate_matches(self) -> None:
        """Raise an `InputError` if a score by class would reflect the classes' names rather than the tracking."""
        truth, results = self._truth_counts, self._result_counts
        for (name, truth_name), count in self._mismatch_counts.most_common():
            if name in self._unclassified and count > _MAX_MISMATCH_FRACTION * results[name]:
                raise InputError(
                    f"The results state no class, but lie on objects of the ground truth's {truth_name} too. Give the "
                    f"results their class, or score the two as one: {_describe_option(truth_name, name)}"
                )
            is_truth_unmatched = truth_name not in results or count > truth[truth_name] / 2
            if name not in truth and count > results[name] / 2 and is_truth_unmatched:
                raise InputError(
                    f"The results' class {name} lies on the objects that the ground truth calls {truth_name}. "
                    f"To score them as one class, use {_describe_option(name, truth_name)}"
                )
        if truth and results and not truth.keys() & results.keys():
            (name, _), (truth_name, _) = *results.most_common(1), *truth.most_common(1)
            raise InputError(
                f"The two sides share no class: the ground truth has {format_name_list(sorted(truth))}, "
                f"and the results have {format_name_list(sorted(results))}. "
                f"Say which are the same, such as with {_describe_option(name, truth_name)}"
            )

    def _record_inference(self, inferred: Mapping[str, str]) -> None:
        for name, target in sorted(inferred.items() - self._inferred_map.items()):
            self._notes.append(f"One side states no class, so {name} is scored as {target}.")
        self._inferred_map = self._inferred_map | dict(inferred)


def count_truth_classes(truth: LabelFile) -> Counter[str]:
    """Count the objects that can be scored, by class key. A benchmark's distractors count only if nothing else does."""
    counts = _count_classes(filterfalse(attrgetter("switched_off"), truth.labels))
    distractors = list_distractor_classes(truth, counts)
    return Counter({name: count for name, count in counts.items() if name not in distractors})


def _count_classes(labels: Iterable[Label]) -> Counter[str]:
    counts: Counter[str] = Counter()
    for name, count in Counter(map(attrgetter("class_name"), labels)).items():
        counts[normalize_name(name)] += count
    del counts[IGNORE]
    return counts


def _has_class_names(file: LabelFile) -> bool:
    return any(name != f"MOT class {number}" for number, name in file.classes.items())


def _has_default_class(file: LabelFile, mapped_classes: set[str]) -> bool:
    if file.format != mot.NAME or _has_class_names(file):
        return False
    names = _count_classes(file.labels).keys()
    return len(names) == 1 and names <= _DEFAULT_MOT_CLASSES - mapped_classes


def _resolve_class_numbers(truth: LabelFile, results: LabelFile) -> dict[str, str]:
    """Return the ground truth's names for the classes that the results know only by number."""
    if _has_class_names(results) or not _has_class_names(truth):
        return {}
    if not truth.format == results.format == mot.NAME:
        return {str(number): name for number, name in truth.classes.items()}
    # The reader has named them by MOT17's table, but they may follow the ground truth's `labels.txt`.
    names = {
        normalize_name(read_name): name
        for number, name in truth.classes.items()
        for read_name in (mot.MOT17_CLASSES.get(number, name), f"MOT class {number}")
    }
    used_classes = _count_classes(results.labels).keys()
    return names if len(used_classes) > 1 and used_classes <= names.keys() else {}


def _count_class_mismatches(
    truth: LabelFile, results: LabelFile, suspect_classes: set[str], truth_names: set[str]
) -> Counter[tuple[str, str]]:
    """Count, by (result class, truth class), the `suspect_classes` results on objects that their own class misses."""
    keys = {
        name: normalize_name(name) for name in {label.class_name for file in (truth, results) for label in file.labels}
    }
    frames = {label.frame for label in results.labels if keys[label.class_name] in suspect_classes}
    by_frame: dict[int, tuple[list[Label], list[Label]]] = defaultdict(lambda: ([], []))
    for label in truth.labels:
        if label.frame in frames and not label.switched_off and keys[label.class_name] in truth_names:
            by_frame[label.frame][0].append(label)
    for label in results.labels:
        if label.frame in by_frame and label.class_name != IGNORE:
            by_frame[label.frame][1].append(label)
    counts: Counter[tuple[str, str]] = Counter()
    for objects, frame_results in by_frame.values():
        for label, overlaps in zip(objects, compute_box_ious(objects, frame_results) >= 0.5, strict=True):
            names = {keys[frame_results[index].class_name] for index in overlaps.nonzero()[0].tolist()}
            if keys[label.class_name] not in names:
                counts.update((name, keys[label.class_name]) for name in names & suspect_classes)
    return counts


def _describe_option(name: str, target: str) -> str:
    return f'--map "{name}={target}" (in the browser, "Rename classes")'
