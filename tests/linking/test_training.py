"""The consistency tracker on synthetic and real video."""

from dataclasses import replace
from itertools import chain

import pytest
import torch
import transformers

from harness.synthetic_crowd import SyntheticCrowd
from maskloop.boxes import Box
from maskloop.config.tracker import PAPER_CNN_ENCODER, TrackerTrainingConfig
from maskloop.errors import InputError
from maskloop.progress import ignore_progress
from maskloop_models.runtime.executor import InferenceExecutor
from maskloop_models.tracking.consistency.encoders import load_encoder
from maskloop_models.tracking.consistency.feature_extraction import FeatureExtractor
from maskloop_models.tracking.consistency.losses import compute_joint_loss
from maskloop_models.tracking.consistency.network import ConsistencyNetwork
from maskloop_models.tracking.consistency.tracker import ConsistencyTracker
from maskloop_models.tracking.consistency.training import train_matchers
from maskloop_models.tracking.consistency.window_sampler import TrackerTrainingError, WindowSampler
from maskloop_models.tracking.interface import DetectedObject
from maskloop_models.tracking.postprocessing import postprocess_tracks
from maskloop_models.tracking.trackers.sort import SortTracker


def extract_sequences(feature_extractor, crowd):
    return [
        clip for clip, _ in feature_extractor.extract_features(crowd.detections, crowd.frame_source, ignore_progress)
    ]


def create_feature_extractor(encoder):
    return FeatureExtractor(load_encoder(str(encoder), executor := InferenceExecutor("cpu"), ignore_progress), executor)


@pytest.fixture(scope="module")
def training_result(feature_extractor, crowd):
    return train_matchers(extract_sequences(feature_extractor, crowd), TrackerTrainingConfig(steps=40))


@pytest.fixture(scope="module")
def tracker(training_result, feature_extractor):
    return ConsistencyTracker(training_result.matchers, feature_extractor)


def test_identities_persist_through_an_occlusion_where_sort_fails(training_result, tracker, crowd):
    assert training_result.diagnostics.collapse_reason is None
    assert crowd.score_tracks(tracker.associate_detections(crowd.detections, crowd.frame_source))["IDF1"] == 100
    assert crowd.score_tracks(SortTracker().associate_detections(crowd.detections, crowd.frame_source))["IDF1"] < 80
    assert (
        crowd.score_tracks(
            replace(tracker, use_tracklet_linking=False).associate_detections(crowd.detections, crowd.frame_source)
        )["IDF1"]
        < 80
    )


def test_the_joint_schedule_trains_an_accurate_tracker(feature_extractor, crowd):
    matchers, diagnostics, curves = train_matchers(
        extract_sequences(feature_extractor, crowd), TrackerTrainingConfig(schedule="joint", steps=20)
    )
    assert diagnostics.collapse_reason is None and list(curves) == ["looks and motion"]
    assert (
        crowd.score_tracks(
            ConsistencyTracker(matchers, feature_extractor).associate_detections(crowd.detections, crowd.frame_source)
        )["IDF1"]
        == 100
    )


def test_the_papers_networks_can_fit_a_batch_and_link():
    crowd = SyntheticCrowd(2, 60)
    feature_extractor = create_feature_extractor(PAPER_CNN_ENCODER)
    generator = torch.Generator().manual_seed(0)
    sampler = WindowSampler(extract_sequences(feature_extractor, crowd))
    matchers = ConsistencyNetwork(TrackerTrainingConfig(PAPER_CNN_ENCODER, "absolute"), 3, generator)
    windows, optimizer, losses = sampler.sample_adjacent_frames(generator), torch.optim.Adam(matchers.parameters()), []
    for _ in range(10):
        optimizer.zero_grad()
        (loss := compute_joint_loss(matchers, sampler.embeddings, sampler.boxes, windows)).backward()
        optimizer.step()
        losses.append(loss.item())
    assert losses[-1] < 0.9 * losses[0]
    tracks = ConsistencyTracker(matchers, feature_extractor).associate_detections(crowd.detections, crowd.frame_source)
    assert set(chain(*tracks)) == set(chain(*crowd.detections.values()))


def test_merge_candidates_rejoin_fragmented_tracks(tracker, crowd):
    tracklets = [
        [DetectedObject(frame, boxes[object_index], 1, "pedestrian") for frame, boxes in half if object_index in boxes]
        for object_index in range(6)
        for half in (list(crowd.boxes.items())[:40], list(crowd.boxes.items())[40:])
    ]
    merges = tracker.find_merge_candidates(tracklets, crowd.frames, crowd.frame_source)
    assert sorted(merge[:2] for merge in merges) == [
        (2 * object_index, 2 * object_index + 1) for object_index in range(6)
    ]
    assert tracker.find_merge_candidates(tracklets[:1], crowd.frames, crowd.frame_source) == []


def test_tracks_have_one_class_and_degenerate_boxes_are_tolerated(tracker, crowd):
    degenerate_boxes = [Box(-50, -50, -20, -20), Box(5, 5, 5, 5), Box(-1e4, -1e4, 1e4, 1e4)]
    detections = {
        frame * 3: [
            replace(detection, class_name="car" if frame > 10 else "pedestrian") for detection in frame_detections
        ]
        + [DetectedObject(frame, box, 1, "car") for box in degenerate_boxes]
        for frame, frame_detections in list(crowd.detections.items())[:20]
    }
    frame_source = crowd.frame_source._replace(
        name="every third", read_frame=lambda frame: crowd.render_frame(frame // 3)
    )
    tracks = tracker.associate_detections(detections, frame_source)
    assert all(len({detection.class_name for detection in track}) == 1 for track in tracks)
    assert sorted(map(id, chain(*tracks))) == sorted(map(id, chain(*detections.values())))
    assert (
        tracker.associate_detections({1: [], 2: []}, crowd.frame_source)
        == tracker.associate_detections({}, crowd.frame_source)
        == []
    )
    assert len(tracker.associate_detections({1: crowd.detections[1]}, crowd.frame_source)) == 6


def test_duplicate_detections_yield_one_track(tracker, crowd):
    duplicated = {
        frame: frame_detections
        + [
            replace(detection, box=detection.box.expand(0, -1))
            for detection in frame_detections[:1]
            if 10 <= frame < 18
        ]
        for frame, frame_detections in crowd.detections.items()
    }
    assert len(postprocess_tracks(tracker.associate_detections(duplicated, crowd.frame_source), crowd.frames)) == 6


def test_camera_offsets_follow_a_pan(feature_extractor):
    (clip,) = extract_sequences(feature_extractor, SyntheticCrowd(2, 20, pan_speed=5))
    assert clip.camera_offsets[-1].tolist() == pytest.approx([-5 * 19, 0], abs=2)


def test_frames_are_read_once_for_training_and_linking(tracker, crowd):
    assert tracker.associate_detections(crowd.detections, crowd.frame_source._replace(read_frame={}.__getitem__))


def test_collapse_is_reported(feature_extractor):
    diagnostics = train_matchers(
        extract_sequences(feature_extractor, SyntheticCrowd(has_identical_colors=True)), TrackerTrainingConfig(steps=10)
    ).diagnostics
    assert "visual matcher" in diagnostics.collapse_reason and "too much alike" in diagnostics.collapse_reason


@pytest.mark.parametrize(
    ("object_count", "frame_count", "message"), [(6, 25, "too little video"), (1, 80, "too sparse")]
)
def test_short_or_sparse_video_is_rejected(feature_extractor, object_count, frame_count, message):
    with pytest.raises(TrackerTrainingError, match=message):
        train_matchers(
            extract_sequences(feature_extractor, SyntheticCrowd(object_count, frame_count)), TrackerTrainingConfig()
        )


def test_dinov2_is_accepted_as_an_encoder_and_vit_is_rejected(tmp_path):
    sizes = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1, "image_size": 32}
    transformers.Dinov2Model(transformers.Dinov2Config(**sizes)).save_pretrained(tmp_path / "dino")
    transformers.ViTModel(transformers.ViTConfig(**sizes, intermediate_size=8)).save_pretrained(tmp_path / "vit")
    (clip,) = extract_sequences(create_feature_extractor(tmp_path / "dino"), SyntheticCrowd(2, 30))
    assert clip.embeddings.shape[1:] == (32,) and torch.isfinite(clip.embeddings).all()
    with pytest.raises(InputError, match="a ResNet or a DINOv2"):
        create_feature_extractor(tmp_path / "vit")


@pytest.mark.slow
def test_the_trained_tracker_outperforms_bytetrack_on_real_video(data_directory, tmp_path, monkeypatch):
    from harness.baseline_trackers import BaselineTracker
    from harness.tracking_videos import load_mot_video

    monkeypatch.setattr("harness.tracking_videos.DATA_DIRECTORY", data_directory)
    try:
        feature_extractor = create_feature_extractor(TrackerTrainingConfig.encoder)
    except InputError as error:
        pytest.skip(str(error))
    video = load_mot_video("TUD-Stadtmitte", tmp_path)

    def compute_idf1(tracker):
        return video.score_tracks(
            tracker.associate_detections(video.detections, video.frame_source), should_interpolate=True
        ).scores()["IDF1"]

    clips = extract_sequences(feature_extractor, video)
    untrained_tracker, trained_tracker = (
        ConsistencyTracker(train_matchers(clips, TrackerTrainingConfig(steps=steps)).matchers, feature_extractor)
        for steps in (0, None)
    )
    assert (
        compute_idf1(trained_tracker)
        > max(compute_idf1(untrained_tracker), compute_idf1(BaselineTracker("ByteTrack", video.frame_rate))) + 5
    )
