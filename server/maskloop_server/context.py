"""The application context, which holds one installation's settings, database and file storage."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from sqlalchemy import delete, event, select
from sqlalchemy.exc import ArgumentError, DatabaseError
from sqlalchemy.orm import Session, sessionmaker

from maskloop.errors import InputError
from maskloop_server.core.errors import ServiceUnavailableError
from maskloop_server.core.settings import Settings
from maskloop_server.db.base import get_utc_now
from maskloop_server.db.engine import DATABASE_UNAVAILABLE_ERRORS, create_database_engine, format_database_error
from maskloop_server.db.migrations import run_migrations
from maskloop_server.db.models.jobs import QueueName
from maskloop_server.db.models.storage import StoredFile
from maskloop_server.db.queries import build_upsert, get_referenced_keys
from maskloop_server.jobs.service import get_queues_to_notify
from maskloop_server.storage.file_storage import FileStorage
from maskloop_server.storage.home import DATABASE_NAME, LOCKS_DIRECTORY, prepare_home, verify_installation
from maskloop_server.storage.reservations import KeyReservations


class AppContext(FileStorage):
    """An open installation: its file storage, its database engine and its settings."""

    def __init__(self, settings: Settings, *, create: bool = True, accept_new_home: bool = False) -> None:
        """Open the installation that `settings` names, and migrate it.

        Without `create`, a missing installation is an error and nothing is written. `accept_new_home` accepts a home
        that has none of the files of a database that lies elsewhere.
        """
        super().__init__(settings)
        self.settings = settings
        # The default does nothing, because workers also poll for jobs.
        self.notify_workers: Callable[[QueueName], None] = lambda queue_name: None
        self.reservations = KeyReservations(settings.home / LOCKS_DIRECTORY)
        try:
            self.engine = create_database_engine(settings.database_url or f"sqlite:///{settings.home / DATABASE_NAME}")
            if not accept_new_home:
                verify_installation(settings, self.engine, create=create)
            prepare_home(settings, self.engine)
            run_migrations(self.engine)
        except OSError as error:
            raise InputError(f"MASKLOOP_HOME ({settings.home}) cannot be used: {error.strerror}") from error
        except ArgumentError as error:
            raise InputError("MASKLOOP_DATABASE_URL must look like postgresql://user:password@host/name") from error
        except DatabaseError as error:
            raise ServiceUnavailableError(f"The database cannot be opened: {format_database_error(error)}") from error
        self._create_session = sessionmaker(self.engine, expire_on_commit=False)
        event.listen(self._create_session, "before_flush", self.reservations.confirm_referenced_keys)

    def publish_key(self, key: str) -> None:
        """Publish `key`, and compute its checksums if it is reserved. They are stored when a row first refers to it."""
        if key in self.reservations.checksums:
            self.reservations.checksums[key] = self.compute_checksums(key)
        super().publish_key(key)

    def remove_key(self, key: str) -> None:
        """Remove the files under `key` and then their record. The caller must hold no write transaction."""
        super().remove_key(key)
        # If the database is unavailable, the cleanup deletes the record later.
        with (
            suppress(*DATABASE_UNAVAILABLE_ERRORS),
            self.begin_transaction() as session,
        ):
            session.execute(delete(StoredFile).filter_by(key=key))

    @contextmanager
    def begin_transaction(self) -> Iterator[Session]:
        """Yield a session, commit it when the block ends, and then notify the workers of the jobs that it queued."""
        with self._create_session() as session:
            yield session
            session.commit()
            for queue_name in get_queues_to_notify(session):
                self.notify_workers(queue_name)

    @contextmanager
    def open_snapshot(self) -> Iterator[Session]:
        """Yield a read-only session that sees the database as of its first query and blocks no writer."""
        with self.engine.connect() as connection:
            if self.engine.dialect.name == "sqlite":
                connection.exec_driver_sql("BEGIN")
            else:
                connection.execution_options(isolation_level="REPEATABLE READ")
            with Session(connection) as session:
                yield session


@contextmanager
def reserve_storage_key(app_context: AppContext, directory: str, suffix: str = "") -> Iterator[str]:
    """Yield a new key under `directory` that ends in `suffix` and is reserved as by `reserve_keys`."""
    key = app_context.create_key(directory, suffix)
    with reserve_keys(app_context, [key]):
        yield key


@contextmanager
def reserve_keys(app_context: AppContext, keys: list[str]) -> Iterator[None]:
    """Protect `keys` from the cleanup, and remove their files if the block fails before their rows are committed.

    Entering commits a transaction, so the caller must hold no write transaction and must not be on the event loop.
    """
    reservations = app_context.reservations
    reservations.acquire_owner_lock()
    reservations.checksums.update(dict.fromkeys(keys))
    try:
        with app_context.begin_transaction() as session:
            values = {"owner": reservations.owner, "reserved_at": get_utc_now()}
            for key in keys:
                insert = build_upsert(app_context.engine.dialect.name, StoredFile).values(key=key, **values)
                session.execute(insert.on_conflict_do_update(index_elements=["key"], set_=values))
        yield
    except DATABASE_UNAVAILABLE_ERRORS:
        raise  # The commit may have succeeded. If it has not, the cleanup removes the files.
    except BaseException:
        with suppress(*DATABASE_UNAVAILABLE_ERRORS):
            with app_context.begin_transaction() as session:
                foreign_keys = session.scalars(select(StoredFile.key).where(StoredFile.owner != reservations.owner))
                # A KeyboardInterrupt can arrive after the commit, so referenced keys are kept.
                unused_keys = set(keys) - set(foreign_keys) - get_referenced_keys(session)
            for key in unused_keys:
                app_context.remove_key(key)
        raise
    finally:
        for key in keys:
            del reservations.checksums[key]
