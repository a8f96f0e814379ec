"""The consistency tracker: tracklet generation, tracklet linking and merge suggestions."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import torch

from maskloop.media.frame_source import FrameSource
from maskloop.progress import ProgressCallback, ignore_progress
from maskloop_models.tracking.consistency import tracklet_generation, tracklet_linking
from maskloop_models.tracking.consistency.association_scorer import AssociationCues, AssociationScorer
from maskloop_models.tracking.consistency.deduplication import remove_duplicate_tracklets
from maskloop_models.tracking.consistency.feature_extraction import ClipFeatures, FeatureExtractor
from maskloop_models.tracking.consistency.network import ConsistencyNetwork
from maskloop_models.tracking.consistency.window_sampler import MAX_FRAME_GAP
from maskloop_models.tracking.interface import DetectionsByFrame, DetectionTrack
from maskloop_models.tracking.matching import solve_assignment
from maskloop_models.tracking.preprocessing import TRACK_ACTIVATION_THRESHOLD, filter_low_scores, group_by_frame

_MIN_MERGE_LOG_ODDS = -1.5  # A probability of about 0.2.


class MergeCandidate(NamedTuple):
    """The list indexes of two tracks that may be one object."""

    earlier_index: int
    later_index: int
    probability: float


@dataclass(frozen=True)
class ConsistencyTracker:
    matchers: ConsistencyNetwork
    feature_extractor: FeatureExtractor
    cues: AssociationCues = "both"
    assignment_solver: tracklet_generation.AssignmentSolver = solve_assignment
    use_tracklet_linking: bool = True

    @torch.no_grad()
    def associate_detections(
        self, detections: DetectionsByFrame, frame_source: FrameSource, progress: ProgressCallback = ignore_progress
    ) -> list[DetectionTrack]:
        tracks = []
        for sequence, class_detections in self._extract_features(filter_low_scores(detections), frame_source, progress):
            scorer = AssociationScorer(self.matchers, sequence, self.cues)
            tracklets = tracklet_generation.generate_tracklets(
                scorer,
                [detection.score >= TRACK_ACTIVATION_THRESHOLD for detection in class_detections],
                self.assignment_solver,
                progress,
            )
            if self.use_tracklet_linking:
                if self.cues != "spatial":
                    tracklets = tracklet_generation.split_at_appearance_changes(scorer, tracklets)
                tracklets = remove_duplicate_tracklets(
                    scorer, tracklet_linking.link_tracklets(scorer, tracklets, self.assignment_solver)
                )
            tracks += [[class_detections[detection_index] for detection_index in tracklet] for tracklet in tracklets]
        return tracks

    @torch.no_grad()
    def find_merge_candidates(
        self,
        tracks: Sequence[DetectionTrack],
        frames: Sequence[int],
        frame_source: FrameSource,
        progress: ProgressCallback = ignore_progress,
    ) -> list[MergeCandidate]:
        """Return the pairs of `tracks` in which one may continue the other, most probable first.

        `tracks` may come from any source.
        """
        track_index_by_detection = {
            detection: index
            for index, track in enumerate(tracks)
            for detection in track[: tracklet_linking.ENDPOINT_LENGTH] + track[-tracklet_linking.ENDPOINT_LENGTH :]
        }
        candidates = []
        for sequence, class_detections in self._extract_features(
            group_by_frame(track_index_by_detection, frames), frame_source, progress
        ):
            tracklets: dict[int, list[int]] = {}
            for detection_index, detection in enumerate(class_detections):
                tracklets.setdefault(track_index_by_detection[detection], []).append(detection_index)
            link_scores = tracklet_linking.score_tracklet_links(
                AssociationScorer(self.matchers, sequence), list(tracklets.values()), 2 * MAX_FRAME_GAP
            )
            log_odds = torch.minimum(
                link_scores.appearance_log_odds, link_scores.appearance_log_odds + link_scores.motion_log_odds
            )
            successors = tracklet_linking.select_tracklet_links(
                link_scores, log_odds - _MIN_MERGE_LOG_ODDS, solve_assignment
            )
            track_indexes = list(tracklets)
            candidates += [
                MergeCandidate(track_indexes[earlier], track_indexes[later], probability)
                for earlier, later, probability in zip(
                    link_scores.earlier_indexes.tolist(),
                    link_scores.later_indexes.tolist(),
                    log_odds.sigmoid().tolist(),
                    strict=True,
                )
                if successors.get(earlier) == later
            ]
        return sorted(candidates, key=lambda candidate: -candidate.probability)

    def _extract_features(
        self, detections: DetectionsByFrame, frame_source: FrameSource, progress: ProgressCallback
    ) -> list[ClipFeatures]:
        return self.feature_extractor.extract_features(
            detections, frame_source, progress, self.matchers.visual.compute_embeddings
        )
