"""The mapping from the class names in label files to a project's classes."""

from collections import Counter
from collections.abc import Iterable, Mapping

from maskloop.errors import InputError
from maskloop.labels import IGNORE, Label, LabelFile, normalize_name
from maskloop_server.core.errors import ConflictError
from maskloop_server.db.models.projects import Project
from maskloop_server.imports.schemas import ImportClassSummary, ImportRequest
from maskloop_server.projects.service import DEFAULT_CLASSES, MAX_CLASS_NUMBER, assign_class_numbers

SKIPPED_CLASS = ""
_IGNORED_SUFFIX = " (flag 0)"
_MAX_LISTED = 500
# Each set holds synonyms from public datasets. A project with one of them must not treat the others as background.
_OBJECT_KINDS = (
    {"car", "van", "vehicle", "other vehicle"},
    {
        *("pedestrian", "person", "people", "person sitting", "other person", "static person"),
        *("person on vehicle", "distractor", "reflection", "crowd"),
    },
)
# MOT17 also gives these flag 0, but they are background.
_OCCLUDERS = {"occluder", "occluder on ground", "full occluder"}


class ImportClassMapping:
    """Maps source class names to `classes` (numbers by name). Entries of `class_map` override the defaults."""

    def __init__(self, classes: Mapping[str, int], class_map: Mapping[str, str]) -> None:
        self.classes = classes
        self._targets_by_name = {normalize_name(name): name for name in (*classes, IGNORE, SKIPPED_CLASS)}
        for source, target in class_map.items():
            if normalize_name(target) not in self._targets_by_name:
                raise InputError(
                    f"{source} cannot be mapped to {target!r}; the project has {', '.join([*classes, IGNORE])}"
                )
        self._explicit_targets = {
            normalize_name(source): self._targets_by_name[normalize_name(target)]
            for source, target in class_map.items()
        }
        # MOTS files name classes other than car and pedestrian only by number.
        self._targets_by_name = {str(number): name for name, number in classes.items()} | self._targets_by_name
        self._related_names = set[str]().union(
            *(kind for kind in _OBJECT_KINDS if not kind.isdisjoint(self._targets_by_name))
        )
        self._target_cache: dict[str, str] = {}

    def get_target(self, name: str) -> str:
        """Return a class name, `IGNORE` or `SKIPPED_CLASS` for a `name` from `get_source_class_name`."""
        if name not in self._target_cache:
            key, base_key = normalize_name(name), normalize_name(name.removesuffix(_IGNORED_SUFFIX))
            # MOT17 gives flag 0 to all but its scored pedestrians, so a mapping of another class applies to these rows.
            implied_target = (
                self._targets_by_name.get(key)
                if key == base_key or base_key == "pedestrian"
                else self._explicit_targets.get(base_key)
            )
            is_object = base_key in self._related_names or (key != base_key and base_key not in _OCCLUDERS)
            self._target_cache[name] = self._explicit_targets.get(
                key, implied_target or (IGNORE if is_object else SKIPPED_CLASS)
            )
        return self._target_cache[name]

    def summarize_classes(self, files: Iterable[LabelFile]) -> list[ImportClassSummary]:
        counts, spellings = Counter[str](), dict[str, str]()
        for name, count in Counter(get_source_class_name(label) for file in files for label in file.labels).items():
            counts[spellings.setdefault(normalize_name(name), name)] += count
        return [
            ImportClassSummary(name=name, count=count, target=self.get_target(name))
            for name, count in counts.most_common(_MAX_LISTED)
        ]


def get_source_class_name(label: Label) -> str:
    return label.class_name + _IGNORED_SUFFIX if label.switched_off else label.class_name


def resolve_project_classes(project: Project | None, request: ImportRequest, files: list[LabelFile]) -> dict[str, int]:
    """Return the class numbers by name that `project` will have after the import.

    A new project gets `request.classes`, else the classes that `files` declare, else `DEFAULT_CLASSES`.
    """
    if project is None:
        return assign_class_numbers(request.classes or _infer_class_names(files, request.class_map))
    classes = {object_class.name: object_class.number for object_class in project.classes}
    if set(map(normalize_name, request.classes or ())) - set(map(normalize_name, classes)):
        raise ConflictError(f"Project {project.name} exists, and its classes are {', '.join(classes)}")
    if request.engine not in (None, project.engine):
        raise ConflictError(f"Project {project.name} exists, and its engine is {project.engine}")
    existing_names = set(map(normalize_name, classes))
    added_names = [name for name in request.added_classes if normalize_name(name) not in existing_names]
    return assign_class_numbers([*classes, *added_names], classes) if added_names else classes


def _infer_class_names(files: list[LabelFile], class_map: Mapping[str, str]) -> list[str]:
    targets = {normalize_name(source): target.strip() for source, target in class_map.items()}
    names: list[str] = []
    for file in files:
        file_classes = [name for _, name in sorted(file.classes.items())]
        if len(file_classes) > MAX_CLASS_NUMBER - 3:  # COCO, for example, declares 80 classes.
            file_classes = sorted({label.class_name for label in file.labels})
        names += [targets.get(normalize_name(name), " ".join(name.split())) for name in file_classes] or DEFAULT_CLASSES
    unique_names = {
        normalize_name(name): name for name in reversed(names) if normalize_name(name) not in (IGNORE, SKIPPED_CLASS)
    }
    return [unique_names[key] for key in dict.fromkeys(map(normalize_name, names)) if key in unique_names] or list(
        DEFAULT_CLASSES
    )
