"""Baselines: unmodified SAM 2.1 from `transformers`, on the same device and in the same dtype as the engine."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

from maskloop.masks.mask import Mask
from maskloop.media.frame_source import FrameSource
from maskloop_models.runtime.executor import InferenceExecutor, set_thread_count
from maskloop_models.runtime.hub import load_pretrained_model
from maskloop_models.segmentation.crops import normalize_pixels
from maskloop_models.segmentation.interface import TrackInput

_INPUT_SIZE = 1024


class Sam2Baselines:
    def __init__(self, directory: Path, executor: InferenceExecutor) -> None:
        self._executor = executor
        self._model = load_pretrained_model("Sam2VideoModel", directory).to(executor.device, executor.dtype)

    @torch.inference_mode()
    def predict_from_boxes(self, tracks: Sequence[TrackInput]) -> list[dict[int, Mask]]:
        """Return the masks of each of `tracks` by frame. Each whole frame is encoded once and prompted per box."""
        set_thread_count()
        model, masks_by_track = self._model, [dict[int, Mask]() for _ in tracks]
        tracks_by_frame = defaultdict(list)
        for track, masks in zip(tracks, masks_by_track, strict=True):
            for frame in track.boxes.keys() - track.manual_masks.keys():
                tracks_by_frame[track.frame_source.name, frame].append((track, masks))
        for (_, frame), frame_tracks in tracks_by_frame.items():
            frame_source = frame_tracks[0][0].frame_source
            embeddings = self.encode_frame(frame_source, frame)
            scale = torch.tensor([_INPUT_SIZE / frame_source.width, _INPUT_SIZE / frame_source.height] * 2)
            for track, masks in frame_tracks:
                box = torch.tensor(track.boxes[frame].clip(frame_source.height, frame_source.width)) * scale
                sparse_embeddings, dense_embeddings = model.prompt_encoder(
                    None, None, box[None, None].to(model.device), None
                )
                logits, *_ = model.mask_decoder(
                    embeddings[-1],
                    model.get_image_wide_positional_embeddings(),
                    sparse_embeddings,
                    dense_embeddings,
                    False,
                    embeddings[:-1],
                )
                masks[frame] = _convert_to_mask(logits, frame_source)
        return masks_by_track

    @torch.inference_mode()
    def encode_frame(self, frame_source: FrameSource, frame: int) -> list[Tensor]:
        embeddings: list[Tensor] = self._model.get_image_embeddings(self._read_pixels(frame_source, frame)[None])
        embeddings[-1][0, 0, 0, 0].item()  # This synchronizes with the GPU.
        return embeddings

    def propagate_masks(self, track: TrackInput) -> dict[int, Mask]:
        return dict(self.iterate_propagated_masks(track))

    @torch.inference_mode()
    def iterate_propagated_masks(self, track: TrackInput) -> Iterator[tuple[int, Mask]]:
        """Yield (frame, mask) forward and then backward from the first manual mask of `track`.

        All manual masks are prompts.
        """
        from transformers import Sam2VideoInferenceSession

        set_thread_count()
        frame_source, frames, model = track.frame_source, range(min(track.boxes), max(track.boxes) + 1), self._model
        devices = dict.fromkeys(("inference_device", "inference_state_device", "video_storage_device"), model.device)
        video = torch.stack(self._executor.map_on_cpu(lambda frame: self._read_pixels(frame_source, frame), frames))
        session: Any = Sam2VideoInferenceSession(
            video, frame_source.height, frame_source.width, dtype=model.dtype, **devices
        )
        for frame in track.visible_annotated_frames:
            pixels = torch.from_numpy(track.manual_masks[frame].pixels()).float()[None, None]
            prompt = F.interpolate(pixels, _INPUT_SIZE, mode="bilinear", antialias=True) >= 0.5
            session.add_mask_inputs(session.obj_id_to_idx(1), frames.index(frame), prompt)
            session.obj_with_new_inputs = [1]
            model(session, frame_idx=frames.index(frame))
        for reverse in (False, True):
            for output in model.propagate_in_video_iterator(
                session, frames.index(track.visible_annotated_frames[0]), reverse=reverse
            ):
                frame = frames[output.frame_idx]
                if frame in track.boxes and frame not in track.manual_masks:
                    yield frame, _convert_to_mask(output.pred_masks, frame_source)

    def _read_pixels(self, frame_source: FrameSource, frame: int) -> Tensor:
        """Return the normalized pixels of `frame`, (3, 1024, 1024) in the executor's dtype."""
        pixels = normalize_pixels(torch.tensor(frame_source.read_frame(frame)), self._executor.device, torch.float32)
        resized = F.interpolate(pixels.permute(2, 0, 1)[None], _INPUT_SIZE, mode="bilinear", antialias=True)
        return resized[0].to(self._executor.dtype).contiguous()


def clip_to_boxes(track: TrackInput, masks: dict[int, Mask]) -> dict[int, Mask]:
    return {frame: mask & Mask.from_box(track.boxes[frame], mask.height, mask.width) for frame, mask in masks.items()}


def _convert_to_mask(logits: Tensor, frame_source: FrameSource) -> Mask:
    size = frame_source.height, frame_source.width
    frame_logits = F.interpolate(logits.float().view(1, 1, *logits.shape[-2:]), size, mode="bilinear")
    return Mask.from_pixels((frame_logits[0, 0] > 0).cpu().numpy())
