"""A multi-process installation with a synthetic project."""

import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import insert, literal, select

from harness.installation import Installation
from harness.services import PostgresServer, RedisServer
from harness.synthetic_sequences import add_synthetic_sequence
from maskloop_server.context import AppContext
from maskloop_server.core.settings import Settings
from maskloop_server.db.base import Base
from maskloop_server.db.models.masks import Shape
from maskloop_server.db.models.sequences import Frame, Sequence
from maskloop_server.db.models.tracks import Track

PROJECT_ID = 1
# The same options as in docker-compose.yml.
_POSTGRES_OPTIONS = ("-c", "fsync=on", "-c", "max_connections=300", "-c", "shared_buffers=1GB")


@dataclass
class Deployment:
    installation: Installation
    app_context: AppContext  # For setup and checks only. The simulated annotators use HTTP.
    postgres: PostgresServer | None
    redis: RedisServer | None


@contextmanager
def create_deployment(home: Path, *, is_team: bool, **settings: object) -> Iterator[Deployment]:
    """Yield a deployment on Postgres and Redis if `is_team`, and otherwise on SQLite. Start no server or worker."""
    with ExitStack() as stack:
        postgres = stack.enter_context(PostgresServer(*_POSTGRES_OPTIONS)) if is_team else None
        redis = stack.enter_context(RedisServer()) if is_team else None
        urls = {"database_url": postgres.create_database(), "broker_url": redis.url} if postgres and redis else {}
        app_context = AppContext(Settings(home=home, database_url=urls.get("database_url")))
        stack.callback(app_context.engine.dispose)
        installation = stack.enter_context(Installation(home, **urls, **settings))
        installation.env["OMP_NUM_THREADS"] = "1"
        yield Deployment(installation, app_context, postgres, redis)


def add_project(app_context: AppContext, *, sequence_count: int, frame_count: int, masks_per_frame: int) -> None:
    """Add a project of 1080p sequences with generated masks. The database copies the first sequence to the others."""
    source_id = add_synthetic_sequence(
        app_context,
        "street",
        frame_count=frame_count,
        masked_frame_count=frame_count,
        masks_per_frame=masks_per_frame,
        max_mask_height=240,
    )
    with app_context.begin_transaction() as session:
        source = session.get_one(Sequence, source_id)
        tracks = session.scalars(select(Track).order_by(Track.id)).all()
        for index in range(1, sequence_count):
            frames_key = app_context.create_key("frames")
            shutil.copytree(app_context.get_local_path(source.frames_directory), app_context.get_local_path(frames_key))
            size = {"width": source.width, "height": source.height, "frame_count": frame_count}
            session.add(
                copy := Sequence(project_id=PROJECT_ID, name=f"street-{index}", frames_directory=frames_key, **size)
            )
            session.flush()
            session.add_all(
                Track(sequence_id=copy.id, class_id=track.class_id, number=track.number) for track in tracks
            )
            session.flush()
            overrides = {"sequence_id": literal(copy.id), "track_id": Shape.track_id + index * len(tracks)}
            for table in (Base.metadata.tables[model.__tablename__] for model in (Frame, Shape)):
                rows = select(*(overrides.get(column.name, column) for column in table.c))
                session.execute(insert(table).from_select(table.c.keys(), rows.where(table.c.sequence_id == source.id)))
    if app_context.engine.dialect.name == "postgresql":  # Autovacuum would do this within a minute.
        with app_context.engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
            connection.exec_driver_sql("VACUUM ANALYZE")
            connection.exec_driver_sql("CHECKPOINT")
