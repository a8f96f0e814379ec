"""Loading of pretrained models from a local directory or from the Hugging Face hub."""

import threading
from pathlib import Path
from typing import Any

import torch
from huggingface_hub import constants, get_hf_file_metadata, hf_hub_download, hf_hub_url, try_to_load_from_cache
from huggingface_hub.errors import HFValidationError
from safetensors import SafetensorError
from tqdm import tqdm

from maskloop.errors import InputError
from maskloop.progress import ProgressCallback

_MODEL_FILE_NAMES = ("config.json", "model.safetensors")
_MAX_METADATA_TIMEOUT_SECONDS = 3600  # The HTTP client overflows on a timeout of more than 24 days.

# `transformers` imports its modules lazily and changes torch's defaults while loading. Neither is thread-safe.
transformers_load_lock = threading.Lock()


def resolve_model_directory(name: str, progress: ProgressCallback | None) -> Path:
    """Return the directory of the model `name`, which is a local path or a hub repository id.

    A cached model is used without network access. A missing model is downloaded only if `progress` is given.
    """
    directory = _find_local_directory(name)
    if progress:
        directory = directory or _download_model(name, progress)
        progress(f"Loading {name}", 0, 1)
    if directory is None:
        raise InputError(f"{name} has not been downloaded")
    return directory


def load_pretrained_model(class_name: str, directory: Path, **options: Any) -> Any:
    """Load the `transformers` model `class_name` from `directory`, in float32 and evaluation mode.

    Only safetensors files are read. Raise `InputError` if the file is invalid or lacks any of the model's weights.
    """
    try:
        with transformers_load_lock:
            import transformers  # The import takes seconds.

            transformers.logging.set_verbosity_error()
            transformers.logging.disable_progress_bar()
            model, loading_info = getattr(transformers, class_name).from_pretrained(
                directory, use_safetensors=True, dtype=torch.float32, output_loading_info=True, **options
            )
    except (OSError, ValueError, RuntimeError, SafetensorError) as error:
        raise InputError(f"{directory} does not hold a {class_name}: {str(error).splitlines()[0]}") from error
    if loading_info["missing_keys"]:
        raise InputError(
            f"{directory} does not hold a {class_name}: {len(loading_info['missing_keys'])} weights are missing"
        )
    return model.eval()


def _find_local_directory(name: str) -> Path | None:
    """Return `name` if it is a directory, else its directory in the hub cache, or None if it is not cached."""
    directory = Path(name).expanduser()
    if directory.is_dir():
        if missing_file_names := [
            file_name for file_name in _MODEL_FILE_NAMES if not (directory / file_name).is_file()
        ]:
            raise InputError(f"The model folder {directory} lacks {' and '.join(missing_file_names)}")
        return directory
    try:
        cached_paths = [try_to_load_from_cache(name, file_name) for file_name in _MODEL_FILE_NAMES]
    except HFValidationError as error:
        raise InputError(f"The model {name} is neither a folder nor the name of a model on the hub") from error
    return Path(str(cached_paths[0])).parent if all(isinstance(path, str) for path in cached_paths) else None


def _download_model(name: str, progress: ProgressCallback) -> Path:
    callback_error: Exception | None = None

    class DownloadProgressBar(tqdm):  # type: ignore[type-arg,misc,unused-ignore]
        """Forwards the downloaded byte count to `progress`, and prints nothing."""

        def __init__(self, *args: Any, **options: Any) -> None:
            super().__init__(total=options.get("total"), initial=options.get("initial", 0), disable=True)

        def update(self, n: float | None = 1) -> None:
            nonlocal callback_error
            self.n += n or 0
            try:
                progress(
                    f"Downloading {name}: {self.n / 1e6:.0f} of {(self.total or 0) / 1e6:.0f} MB",
                    int(self.n),
                    int(self.total or 0),
                )
            except Exception as error:
                callback_error = error
                raise

    timeout = constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, _MAX_METADATA_TIMEOUT_SECONDS)
    try:
        # This fails fast without a network, where a download would retry for 30 seconds.
        get_hf_file_metadata(hf_hub_url(name, _MODEL_FILE_NAMES[0]), timeout=timeout)
        paths = [hf_hub_download(name, file_name, tqdm_class=DownloadProgressBar) for file_name in _MODEL_FILE_NAMES]
    except Exception as error:  # The hub client propagates the exception types of its transports.
        if callback_error:
            raise callback_error from None
        cause = str(error).strip().splitlines()[0]
        raise InputError(
            f"The weights of {name} could not be downloaded ({cause}). Check the name and the network, "
            f"or give a folder that holds {' and '.join(_MODEL_FILE_NAMES)} in place of the name."
        ) from error
    return Path(paths[0]).parent
