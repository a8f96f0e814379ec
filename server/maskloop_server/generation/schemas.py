"""The request schema of mask generation."""

from maskloop_server.core.schemas import RequestSchema
from maskloop_server.db.models.projects import EngineName


class GenerationRequest(RequestSchema):
    again: bool = False
    engine: EngineName | None = None
