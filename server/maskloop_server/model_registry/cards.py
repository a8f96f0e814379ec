"""Model cards, which describe a model in the metadata of its safetensors file."""

import json
from pathlib import Path
from typing import Annotated

from pydantic import AliasChoices, BaseModel, ConfigDict, Field, JsonValue, ValidationError, field_validator
from safetensors import SafetensorError, safe_open

from maskloop.errors import InputError
from maskloop_server.core.types import SingleLineText
from maskloop_server.db.models.model_registry import ModelKind

MAX_MODEL_BYTES = 1 << 30
_CARD_KEY = "maskloop"
_FORMAT_KEY, _FORMAT = "maskloop_format", "1"
_MAX_CARD_LENGTH = 1 << 20


class ModelCard(BaseModel):
    model_config = ConfigDict(from_attributes=True, allow_inf_nan=False)

    kind: ModelKind
    # It names the initial weights of the training.
    start: Annotated[SingleLineText, Field(validation_alias=AliasChoices("start", "initial_weights"))]
    trained_on: dict[str, JsonValue]  # It is displayed verbatim, such as {"sequences": ["0006"], "masks": 536}.
    config: dict[str, JsonValue]
    score: float | None  # Higher is better.
    score_name: SingleLineText | None
    baseline: float | None  # This is the zero-shot pre-labeler's score on the same frames.
    scores: dict[str, JsonValue]

    @field_validator("trained_on", "config", "scores")
    @classmethod
    def _validate_json_values(cls, values: dict[str, JsonValue]) -> dict[str, JsonValue]:
        json.dumps(values, allow_nan=False)
        return values

    def to_metadata(self) -> dict[str, str]:
        return {_CARD_KEY: self.model_dump_json(), _FORMAT_KEY: _FORMAT}


def read_card(path: Path, name: str) -> ModelCard:
    """Read the model card from the file at `path`. `name` identifies the file in error messages."""
    try:
        with safe_open(path, "numpy") as file:
            metadata = file.metadata() or {}
    except (SafetensorError, OSError) as error:
        raise InputError(f"{name} is not a whole safetensors file") from error
    text = metadata.get(_CARD_KEY)
    if text is None or len(text) > _MAX_CARD_LENGTH:
        raise InputError(f"{name} is not a model that Maskloop has trained")
    if metadata.get(_FORMAT_KEY) != _FORMAT:
        raise InputError(f"{name} was made by a newer version of Maskloop. Upgrade Maskloop")
    try:
        return ModelCard.model_validate_json(text)
    except ValidationError as error:
        first_error = error.errors()[0]
        raise InputError(f"{name} has a damaged model card: {first_error['loc']}: {first_error['msg']}") from error
