"""The installation's settings, read from environment variables."""

import os
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, ValidationError, field_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from maskloop.errors import InputError


class Settings(BaseSettings):
    """Each field is read from the environment variable `MASKLOOP_<FIELD>`."""

    model_config = SettingsConfigDict(env_prefix="MASKLOOP_", env_ignore_empty=True)

    home: Path = Field(Path("~/.maskloop"), validate_default=True)
    database_url: str | None = None
    broker_url: str | None = None
    storage_url: str | None = None
    storage_cache_mb: int = Field(10_240, ge=0)
    port: int = 8000
    public_url: str | None = Field(None, pattern=r"^https?://[^/\s]+/?$")
    import_roots: Annotated[list[Path], NoDecode] = []
    log_level: Literal["debug", "info", "warning", "error"] = "warning"
    model: str = "facebook/sam2.1-hiera-tiny"
    detector: str = "facebook/detr-resnet-50"
    trackrcnn_start: str | None = None
    tracker_encoder: str = "microsoft/resnet-18"
    fcn_backbone: str = "microsoft/resnet-18"
    device: str | None = None
    cache_mb: int = Field(512, ge=0)
    lease_seconds: float = Field(20, gt=0)

    @property
    def base_url(self) -> str:
        """The URL prefix of links that are printed without a running server."""
        return self.public_url or f"http://127.0.0.1:{self.port}"

    @field_validator("home")
    @classmethod
    def _resolve_home(cls, home: Path) -> Path:
        return home.expanduser().resolve()

    @field_validator("public_url")
    @classmethod
    def _normalize_origin(cls, url: str | None) -> str | None:
        return url and url.rstrip("/").lower()

    @field_validator("import_roots", mode="before")
    @classmethod
    def _resolve_import_roots(cls, roots: str | list[Path]) -> list[Path]:
        paths = roots.split(os.pathsep) if isinstance(roots, str) else roots
        return [Path(root).expanduser().resolve() for root in paths if root]


def read_settings() -> Settings:
    try:
        return Settings()
    except ValidationError as error:
        first_error = error.errors()[0]
        raise InputError(f"MASKLOOP_{str(first_error['loc'][0]).upper()}: {first_error['msg']}") from error
