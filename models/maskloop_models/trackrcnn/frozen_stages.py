"""Runs and caches the backbone stages that precede the temporal block."""

import copy
import shutil
from collections.abc import Sequence
from pathlib import Path

import torch
from safetensors.torch import load_file, save_file

from maskloop_models.runtime.executor import InferenceExecutor
from maskloop_models.runtime.optimization import fuse_batch_norms
from maskloop_models.trackrcnn.backbone import ResNetBody, StageFeatures
from maskloop_models.trackrcnn.transforms import FrameTransform

_CACHE_BYTES = 8 << 30


class FrozenStages:
    """An inference-only copy of `body` with fused batch norms.

    With `directory`, it caches outputs there up to a size limit.
    """

    def __init__(self, body: ResNetBody, executor: InferenceExecutor, directory: Path | None = None) -> None:
        self._body, self._executor, self._directory = copy.deepcopy(body), executor, directory
        probe_input = torch.zeros(1, 3, 32, 32, device=executor.device)
        fuse_batch_norms(self._body, lambda: self._body(probe_input))
        self._body.to(dtype=executor.dtype, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self._free_bytes = min(_CACHE_BYTES, shutil.disk_usage(directory).free // 2) if directory else 0

    def __call__(self, transform: FrameTransform, frames: Sequence[int]) -> StageFeatures:
        batch_size = 1 if self._directory else self._executor.batch_size
        batches = [
            self._get_features(transform, frames[start : start + batch_size])
            for start in range(0, len(frames), batch_size)
        ]
        return [torch.cat(stage) for stage in zip(*batches, strict=True)]

    def _get_features(self, transform: FrameTransform, frames: Sequence[int]) -> StageFeatures:
        file_name = f"{Path(transform.frame_source.name).name}-{frames[0]}-{transform.flipped}"
        if self._directory and (self._directory / file_name).exists():
            cached = load_file(self._directory / file_name, str(self._executor.device))
            return [cached[key].permute(0, 3, 1, 2) for key in sorted(cached)]
        pixels = transform.transform_frames(
            self._executor.map_on_cpu(transform.frame_source.read_frame, frames), self._executor.device
        )
        with torch.no_grad():
            stages: StageFeatures = self._body(pixels.to(self._executor.dtype))
        if self._directory and self._free_bytes > 0:
            self._free_bytes -= sum(stage.nbytes for stage in stages)
            channels_last = {str(index): stage.permute(0, 2, 3, 1).contiguous() for index, stage in enumerate(stages)}
            save_file(channels_last, self._directory / file_name)
        return stages
