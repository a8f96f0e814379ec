"""Derives the order and the frame numbers of images from their file names."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from maskloop.errors import InputError

MAX_FRAMES = 200_000
MAX_FRAME_NUMBER = 999_999  # KITTI MOTS names frames with six digits.

_DIGITS = re.compile(r"(\d+)")
_TOKEN = r"(?P<token>[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9a-z]{6,64})"
_TOKEN_PATTERNS = (re.compile(rf"(?P<rest>.+?)[-_.]+{_TOKEN}"), re.compile(rf"{_TOKEN}[-_]+(?P<rest>.+)"))
_ROBOFLOW_SUFFIX = re.compile(r"(?:_(?:jpe?g|png|bmp|tiff?|webp))?\.rf\.\w+$")
_MASK_MARKER = re.compile(r"[-_.](?:masks?|labels?|seg|gt)$|^(?:mask|label|seg|gt)[-_]")


def get_stem(name: str) -> str:
    return name.rpartition(".")[0] or name


def restore_original_stems(stems: Sequence[str]) -> list[str]:
    """Return `stems` in lower case, without the random token that an upload added to each.

    Label Studio turns `frame_1` into `e41b09c2-frame_1`, and Roboflow into `frame_1_jpg.rf.<hash>`.
    """
    original_stems = [_ROBOFLOW_SUFFIX.sub("", stem.casefold()) for stem in stems]
    for pattern in _TOKEN_PATTERNS:
        if not original_stems or not pattern.fullmatch(original_stems[0]):
            continue
        matches = [match for stem in original_stems if (match := pattern.fullmatch(stem))]
        if len(matches) == len(original_stems) and _are_random([match["token"] for match in matches]):
            original_stems = [match["rest"] for match in matches]
    return original_stems


def _are_random(tokens: list[str]) -> bool:
    """Return whether `tokens` look random. Counters and timestamps have letters at fixed positions, or none."""
    if len(tokens) == 1:
        return bool(re.fullmatch(r"(?=.*\d)(?=.*[a-f])[-0-9a-f]{8,}", tokens[0]))
    return len(set(map(len, tokens))) == 1 and len(set(tokens)) == len(tokens) and not has_common_template(tokens)


def has_common_template(stems: Iterable[str]) -> bool:
    """Return whether `stems` differ only in their numbers, so that their natural order is their order in time."""
    return len({_DIGITS.sub("0", stem) for stem in stems}) == 1


def remove_mask_marker(stem: str) -> str:
    """Return the lower-case stem of the image that a mask named like `0007_mask` belongs to."""
    return _MASK_MARKER.sub("", stem.casefold(), count=1)


def find_companion_masks(names: Sequence[str]) -> set[str]:
    """Return those of a directory's image `names` that are masks of others, as `7_mask.png` is of `7.jpg`."""
    marked_names = [
        name for name in names if name.lower().endswith(".png") and _MASK_MARKER.search(name[:-4].casefold())
    ]
    stems = {get_stem(name).casefold() for name in names} if marked_names else set()
    return set(marked_names) if any(remove_mask_marker(name[:-4]) in stems for name in marked_names) else set()


def assign_frame_numbers(names: Iterable[str]) -> tuple[dict[int, str], bool]:
    """Return the file names by frame number, in order, and whether the numbers are those in the names."""
    names = list(names)
    if len(names) > MAX_FRAMES:
        raise InputError(f"There are {len(names):,} images; a sequence can have {MAX_FRAMES:,}")
    stems = restore_original_stems(list(map(get_stem, names)))
    entries = sorted(
        zip(map(_DIGITS.split, stems), names, strict=True), key=lambda entry: (_convert_numbers(entry[0]), entry[1])
    )
    parts, sorted_names = [part for part, _ in entries], [name for _, name in entries]
    templates = [(*part[:-2], part[-1]) for part in parts]
    common_template, template_count = Counter(templates).most_common(1)[0] if sorted_names else ((), 0)
    # Roboflow stores several augmented copies of one frame, which only the hash tells apart.
    has_copies = len(set(stems)) < len(stems) and all(".rf." in name for name in names)
    if template_count > len(sorted_names) / 2 and len(common_template) > 1 and not has_copies:
        mismatched_names = [
            name for name, template in zip(sorted_names, templates, strict=True) if template != common_template
        ]
        if mismatched_names and not has_common_template(stems):  # A timestamp that carries over is no mismatch.
            raise InputError(f"{mismatched_names[0]} is not numbered like the other images; move or rename it")
        numbers = [int(part[-2][:30]) for part in parts]
        if not mismatched_names and max(numbers) <= MAX_FRAME_NUMBER:  # Larger ones are time stamps.
            frames: dict[int, str] = {}
            for number, name in zip(numbers, sorted_names, strict=True):
                if number in frames:
                    raise InputError(f"{frames[number]} and {name} are both frame {number}")
                frames[number] = name
            return dict(sorted(frames.items())), True
    return dict(enumerate(sorted_names)), False


def _convert_numbers(parts: list[str]) -> list[int | str]:
    """Return the natural sort key of a stem that was split into alternating text and digits."""
    return [int(part[:30]) if index % 2 else part for index, part in enumerate(parts)]
