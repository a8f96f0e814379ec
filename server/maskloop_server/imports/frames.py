"""The frame numbering and size of an imported sequence, from its media or from the existing sequence."""

from dataclasses import dataclass

from sqlalchemy.orm import Session

from maskloop.config.read_options import describe_option
from maskloop.datasets.frame_alignment import align_labels
from maskloop.errors import InputError
from maskloop.labels import Label, LabelFile
from maskloop.media.frame_extraction import ExtractedFrames
from maskloop_server.annotations.sequences import list_frame_numbers
from maskloop_server.db.models.sequences import Sequence


@dataclass(frozen=True)
class FrameLayout:
    """A sequence's frame numbers and size in pixels, and the source frames that they were sampled from."""

    frames: list[int]
    height: int
    width: int
    source_frames: list[int]
    source_names: list[str] | None = None
    has_media: bool = False
    is_video: bool = False

    @classmethod
    def from_extracted_frames(cls, extracted_frames: ExtractedFrames) -> "FrameLayout":
        frames, names = extracted_frames.source_frames, extracted_frames.source_names
        return cls(
            list(extracted_frames.files),
            extracted_frames.height,
            extracted_frames.width,
            frames,
            names,
            True,
            names is None,
        )

    @classmethod
    def from_sequence(cls, session: Session, sequence: Sequence) -> "FrameLayout":
        frames = list_frame_numbers(session, sequence)
        source_frames = list(range(sequence.video_frame_count or 0))
        return cls(frames, sequence.height, sequence.width, source_frames or frames, is_video=bool(source_frames))

    def get_source_numbering(self, file: LabelFile) -> tuple[list[int], list[str] | None]:
        """Return the frame numbers and image names that `file` refers to.

        Labels that are imported with their media always refer to all source frames.
        """
        if file.counted_from is None or self.has_media or file.is_count_explicit:
            return self.source_frames, self.source_names
        stored_count, source_count = len(self.frames), len(self.source_frames)
        labeled_length = max((label.frame - file.counted_from + 1 for label in file.labels), default=0)
        length = len(file.frames) if file.frames else labeled_length
        if length > stored_count:
            return self.source_frames, self.source_names
        if not file.frames and length < stored_count and self.frames[:length] != self.source_frames[:length]:
            raise InputError(
                f"{file.name} could count the {stored_count} frames that were taken "
                f"or all {source_count} of the video. To say which, give it with a seqinfo.ini "
                f"that reads seqLength={stored_count} or seqLength={source_count}"
            )
        return self.frames, None

    def align_label_file(self, file: LabelFile) -> tuple[list[Label], int]:
        """Return the labels of `file` on `frames`, and the count of its labels on frames that the sampling skipped."""
        self._check_video_start(file)
        frames = set(self.frames)
        labels = align_labels(file, *self.get_source_numbering(file), (self.height, self.width))
        kept_labels = [label for label in labels if label.frame in frames]
        return kept_labels, len(labels) - len(kept_labels)

    def _check_video_start(self, file: LabelFile) -> None:
        """Raise `InputError` if `file` labels part of a video from image 1, which is FFmpeg's number for frame 0."""
        if not self.is_video or file.source_frames or file.counted_from is not None or file.video_start is not None:
            return
        image_numbers = list(file.get_image_names())
        if image_numbers[:1] == [1] and image_numbers != self.frames and len(image_numbers) != len(self.source_frames):
            raise InputError(
                f"{file.name} labels images from number 1 on, which could be the video's first frame or its second. "
                f"To say what the first frame's number is, {describe_option('count_from', 0, 1)}"
            )
