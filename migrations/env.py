"""The Alembic environment, which runs migrations on the connection that the caller's configuration provides."""

from alembic import context

from maskloop_server.db.base import Base

context.configure(
    connection=context.config.attributes["connection"], target_metadata=Base.metadata, render_as_batch=True
)
with context.begin_transaction():
    context.run_migrations()
