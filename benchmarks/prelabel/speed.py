"""Measures the pre-labelers' frames per second, from image files to tracked masks."""

import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import torch
from safetensors.torch import load_file
from torchvision.models.detection import MaskRCNN

from benchmarks.prelabel.ablations import CLASSES
from benchmarks.prelabel.kitti import CLASS_BY_SEQUENCE, load_clip
from maskloop.config.trackrcnn import TrackRcnnSize
from maskloop.progress import ignore_progress
from maskloop_models.detection.detector import DEFAULT_DETECTOR
from maskloop_models.prelabeling.chunking import prelabel_chunks
from maskloop_models.prelabeling.interface import Prelabeler
from maskloop_models.prelabeling.labeled_clips import LabeledClip
from maskloop_models.runtime.executor import InferenceExecutor, set_thread_count
from maskloop_models.tracking.trackers.hungarian import AssociationThresholds
from maskloop_models.trackrcnn.config import WINDOW_FRAME_COUNT, TrackRcnnConfig
from maskloop_models.trackrcnn.network import TrackRcnn
from maskloop_models.trackrcnn.prelabeler import TrackRcnnPrelabeler
from maskloop_models.trackrcnn.pretrained import apply_pretrained_weights, resolve_pretrained_weights
from maskloop_server.context import AppContext
from maskloop_server.core.settings import Settings
from maskloop_server.db.models.projects import ObjectClass, Project
from maskloop_workers.loaders.prelabelers import load_zero_shot_prelabeler

_FIRST_FRAME_INDEX, _FRAME_COUNT = 100, 16


def time_zero_shot() -> None:
    project = Project(classes=[ObjectClass(name=name) for name in CLASSES])
    with TemporaryDirectory() as home:
        prelabeler = load_zero_shot_prelabeler(
            AppContext(Settings(home=Path(home))), project, DEFAULT_DETECTOR, {}, None, ignore_progress
        )
    report_times: dict[str, float] = {}

    def record_progress(status: str, completed: int, total: int) -> None:
        report_times[status] = time.perf_counter()

    for name in CLASS_BY_SEQUENCE:
        clip, start_time = _load_short_clip(name), time.perf_counter()
        (chunk,) = prelabel_chunks(prelabeler, clip.frame_source, clip.frames, 0, record_progress)
        seconds = time.perf_counter() - start_time
        mask_count = sum(len(tracklet.proposals) for tracklet in chunk.tracklets)
        print(
            f"{name}: {_FRAME_COUNT / seconds:.2f} frames a second, {mask_count / _FRAME_COUNT:.1f} masks a frame, "
            f"{(report_times['Detecting'] - start_time) / seconds:.0%} of the time detecting"
        )


def time_trackrcnn(size: TrackRcnnSize, weights_path: Path | None) -> None:
    """Time TrackR-CNN against torchvision's forward pass.

    The latter runs the same network without the temporal block and the association head.
    """
    pretrained, clip = resolve_pretrained_weights(DEFAULT_DETECTOR, ignore_progress), _load_short_clip("0017")
    clip = clip.select_frames(clip.frames[:WINDOW_FRAME_COUNT]) if size == "full" else clip
    thresholds = dict.fromkeys(CLASSES, AssociationThresholds(0.5, 5, 4))
    config = TrackRcnnConfig(classes=CLASSES, size=size, resnet=pretrained.resnet_shape, thresholds=thresholds)
    torch.manual_seed(0)
    network, plain_network = TrackRcnn(config), TrackRcnn(config.to_baseline("flow")).eval()
    if weights_path:
        network.load_state_dict(load_file(weights_path))
    else:  # Untrained heads would find a hundred objects in every frame.
        apply_pretrained_weights(network, pretrained)
        network.roi_heads.detections_per_img = plain_network.roi_heads.detections_per_img = 8
    plain_network.load_state_dict(network.state_dict(), strict=False)

    def run_plain() -> None:
        set_thread_count()
        with torch.no_grad():
            for frame in clip.frames:
                MaskRCNN.forward(
                    plain_network, [torch.tensor(clip.frame_source.read_frame(frame)).permute(2, 0, 1) / 255]
                )

    float32_executor = InferenceExecutor("cpu")
    float32_executor.dtype = torch.float32
    plain_prelabeler = TrackRcnnPrelabeler(plain_network, InferenceExecutor("cpu"))
    runs: dict[str, Callable[[], object]] = {
        "torchvision's Mask R-CNN, float32": run_plain,
        "TrackR-CNN, float32": _create_prelabel_run(TrackRcnnPrelabeler(network, float32_executor), clip),
        "Mask R-CNN in our code, as shipped": lambda: list(
            plain_prelabeler.detect_objects(clip.frame_source, clip.frames)
        ),
        "TrackR-CNN, as shipped": _create_prelabel_run(TrackRcnnPrelabeler(network, InferenceExecutor("cpu")), clip),
    }
    seconds: dict[str, list[float]] = {title: [] for title in runs}
    for _ in range(3 if size == "small" else 1):
        for title, run in runs.items():
            start_time = time.perf_counter()
            run()
            seconds[title].append(time.perf_counter() - start_time)
    for title, durations in seconds.items():
        print(f"{size}: {title:36} {len(clip.frames) / min(durations):6.2f} frames a second")


def _create_prelabel_run(prelabeler: Prelabeler, clip: LabeledClip) -> Callable[[], object]:
    return lambda: list(prelabel_chunks(prelabeler, clip.frame_source, clip.frames))


def _load_short_clip(name: str) -> LabeledClip:
    clip = load_clip(name)
    return clip.select_frames(clip.frames[_FIRST_FRAME_INDEX : _FIRST_FRAME_INDEX + _FRAME_COUNT])
