"""The reports of a dry run and of a committed import."""

from collections import Counter

from maskloop.media.frame_extraction import Sampling, count_image_frames
from maskloop_server.db.models.projects import Project
from maskloop_server.db.models.sequences import Sequence
from maskloop_server.imports.class_mapping import ImportClassMapping
from maskloop_server.imports.extraction import StagedSequence
from maskloop_server.imports.manifest import ImportManifest, SequenceSource
from maskloop_server.imports.schemas import ImportReport, ImportSequenceSummary

_MAX_LISTED = 200
_ATTRIBUTE_PREFIX = "attribute "  # The prefix of an attribute's key in `LabelFile.unread`.


def build_dry_run_report(
    manifest: ImportManifest, class_mapping: ImportClassMapping, sampling: Sampling
) -> ImportReport:
    """Report the sequences and classes of `manifest`. A new video's frame count is unknown before its extraction."""
    report = _summarize_manifest(manifest, class_mapping)
    for source in manifest.sequence_sources[:_MAX_LISTED]:
        frame_count = source.existing_sequence.frame_count if source.existing_sequence else None
        if source.media_path:
            frame_count = count_image_frames(source.media_path, sampling) or frame_count
        report.sequences.append(_summarize_sequence(source, source.existing_sequence, frame_count))
    return report


def build_import_report(
    manifest: ImportManifest,
    class_mapping: ImportClassMapping,
    project: Project,
    staged_sequences: list[StagedSequence],
) -> ImportReport:
    """Count the frames and labels of `staged_sequences`, which have been committed to `project`."""
    report, plans = _summarize_manifest(manifest, class_mapping), [staged.plan for staged in staged_sequences]
    report.sequences = [
        _summarize_sequence(staged.source, staged.sequence, len(staged.plan.frame_layout.frames))
        for staged in staged_sequences[:_MAX_LISTED]
    ]
    report.project_id, report.project = project.id, project.name
    report.sequence_id, report.sequence = report.sequences[0].id or 0, report.sequences[0].name
    report.frames = sum(len(plan.frame_layout.frames) for plan in plans)
    report.labeled_frames = sum(len(plan.labeled_frames) for plan in plans)
    report.tracks = sum(len(plan.tracks) for plan in plans)
    shapes = [shape for plan in plans for track in plan.tracks.values() for shape in track.values()]
    report.boxes = sum(shape.box is not None for shape in shapes)
    report.masks = sum(shape.mask is not None for shape in shapes)
    report.manual_masks = sum(shape.mask is not None and shape.provenance == "manual" for shape in shapes)
    report.ignore_regions = sum(len(regions) for plan in plans for regions in plan.ignore_regions.values())
    report.detections = sum(len(plan.detections) for plan in plans)
    for reason, count in sum((plan.skipped for plan in plans), Counter[str]()).items():
        if reason.startswith(_ATTRIBUTE_PREFIX):
            report.dropped_attributes[reason.removeprefix(_ATTRIBUTE_PREFIX)] = count
        else:
            report.skipped[reason] = count
    notes = [f"{staged.source.name}: {note}" for staged in staged_sequences for note in staged.plan.notes]
    report.notes += notes[:_MAX_LISTED]
    return report


def _summarize_manifest(manifest: ImportManifest, class_mapping: ImportClassMapping) -> ImportReport:
    return ImportReport(
        sequence_count=len(manifest.sequence_sources),
        classes=class_mapping.summarize_classes(manifest.label_files),
        notes=manifest.notes,
    )


def _summarize_sequence(
    source: SequenceSource, sequence: Sequence | None, frame_count: int | None
) -> ImportSequenceSummary:
    return ImportSequenceSummary(
        name=sequence.name if sequence else source.name,
        id=sequence and sequence.id,
        frames=frame_count,
        labels=[f"{file.name} ({file.format})" for file in source.label_files],
    )
