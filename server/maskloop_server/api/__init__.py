"""The HTTP layer, and the only package that imports FastAPI or Starlette."""
