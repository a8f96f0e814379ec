"""The base classes of the API's request and response schemas."""

from pydantic import BaseModel, ConfigDict


class ResponseSchema(BaseModel):
    """The base class of response bodies, which can be built from ORM attributes."""

    model_config = ConfigDict(from_attributes=True)


class RequestSchema(BaseModel):
    """The base class of request bodies, which rejects unknown fields and non-finite numbers."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)
