"""Constrained field types for request schemas."""

from typing import Annotated

from pydantic import Field

MAX_INT32 = 2**31 - 1


NonNegativeInt32 = Annotated[int, Field(ge=0, le=MAX_INT32)]


SingleLineText = Annotated[str, Field(max_length=1000, pattern=r"^[^\x00-\x1f]*$")]
