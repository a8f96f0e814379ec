"""Evaluates a pre-labeler against clips with ground-truth masks."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import count

from maskloop.labels import IGNORE, Label
from maskloop.metrics.accumulator import MetricAccumulator, MetricScores, accumulate_metrics, combine
from maskloop.progress import ProgressCallback, ignore_progress
from maskloop_models.prelabeling.chunking import match_previous_tracks, prelabel_chunks
from maskloop_models.prelabeling.interface import MaskProposal, Prelabeler, resolve_proposal_overlaps
from maskloop_models.prelabeling.labeled_clips import LabeledClip


def evaluate_prelabeler(
    prelabeler: Prelabeler, clips: Sequence[LabeledClip], progress: ProgressCallback = ignore_progress
) -> dict[str, MetricScores]:
    """Run `prelabeler` on all `clips` and return the MOTS scores by class."""
    return aggregate_scores(evaluate_tracks(clip, _iterate_tracklets(prelabeler, clip, progress)) for clip in clips)


def evaluate_tracks(
    clip: LabeledClip, tracks: Iterable[tuple[int, Sequence[MaskProposal]]]
) -> dict[str, MetricAccumulator]:
    """Accumulate MOTS metrics by class. `tracks` holds (track ID, proposals) pairs, in which an ID may repeat."""
    track_proposals = [
        (track_id, proposal)
        for track_id, proposals in tracks
        for proposal in proposals
        if proposal.detection.frame in clip.masks
    ]
    visible_masks = resolve_proposal_overlaps(proposal for _, proposal in track_proposals)
    results = [
        Label(frame=detection.frame, class_name=detection.class_name, track=track_id, mask=visible_masks[detection])
        for track_id, (detection, *_) in track_proposals
        if visible_masks[detection].area
    ]
    ground_truth = [
        Label(frame=frame, class_name=annotation.class_name, track=annotation.track_id, mask=annotation.mask)
        for frame, frame_masks in clip.masks.items()
        for annotation in frame_masks
    ]
    ground_truth += [
        Label(frame=frame, class_name=IGNORE, track=None, mask=clip.ignore_regions[frame])
        for frame in clip.masks
        if frame in clip.ignore_regions
    ]
    return accumulate_metrics(ground_truth, results, boxes=False)


def aggregate_scores(accumulators: Iterable[Mapping[str, MetricAccumulator]]) -> dict[str, MetricScores]:
    """Combine `accumulators` and return the scores of the classes that have ground-truth masks."""
    totals = combine(accumulators)
    return {
        name: accumulator.scores()
        for name, accumulator in totals.items()
        if accumulator.counts["TP"] + accumulator.counts["FN"]
    }


def compute_overall_smotsa(scores: Mapping[str, MetricScores]) -> float:
    """Return the mean sMOTSA of the classes in `scores`, weighted by their ground-truth mask counts."""
    mask_counts = {name: class_scores["TP"] + class_scores["FN"] for name, class_scores in scores.items()}
    return sum(class_scores["sMOTSA"] * mask_counts[name] for name, class_scores in scores.items()) / max(
        1, sum(mask_counts.values())
    )


def _iterate_tracklets(
    prelabeler: Prelabeler, clip: LabeledClip, progress: ProgressCallback
) -> Iterator[tuple[int, list[MaskProposal]]]:
    track_id_counter, latest_tracklets = count(1), dict[int, list[MaskProposal]]()
    for chunk in prelabel_chunks(prelabeler, clip.frame_source, clip.frames, 0, progress):
        previous_tracks = {
            track_id: (
                proposals[0].detection.class_name,
                {detection.frame: detection.box for detection, *_ in proposals},
            )
            for track_id, proposals in latest_tracklets.items()
        }
        matches = zip(match_previous_tracks(chunk.tracklets, previous_tracks), chunk.tracklets, strict=True)
        latest_tracklets = {track_id or next(track_id_counter): tracklet.proposals for track_id, tracklet in matches}
        yield from latest_tracklets.items()
