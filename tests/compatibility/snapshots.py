"""Snapshots of a stored installation, which are taken when it is created and compared by every later version."""

from hashlib import sha256
from pathlib import Path

from harness.tiny_models import save_tiny_detector, save_tiny_resnet, save_tiny_sam2
from maskloop_server.exports.schemas import ExportOptions
from maskloop_server.exports.service import export_to_directory

# Directories relative to the working directory. Stored heads and trackers record these names.
MODEL_DIRECTORIES = {"model": "stored-sam2", "detector": "stored-detector"}
MODEL_DIRECTORIES |= dict.fromkeys(("fcn_backbone", "tracker_encoder"), "stored-resnet")
API_TOKEN = "maskloop_of-the-stored-installation"


def save_models():
    save_tiny_sam2(Path(MODEL_DIRECTORIES["model"]))
    save_tiny_detector(Path(MODEL_DIRECTORIES["detector"]))
    save_tiny_resnet(Path(MODEL_DIRECTORIES["fcn_backbone"]))


def get_response_snapshot(api, path):
    """Return the response to `path` as parsed JSON, as text or, if it is binary, as a SHA-256 digest."""
    response = api.get(f"/api{path}").raise_for_status()
    if "json" in response.headers["content-type"]:
        return response.json()
    return response.text if "text" in response.headers["content-type"] else sha256(response.content).hexdigest()


def export_label_rows(app_context, directory):
    export_to_directory(app_context, 1, directory, ExportOptions(images=False))
    return sorted((directory / "instances_txt" / "street.txt").read_text().splitlines())
