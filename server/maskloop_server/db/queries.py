"""Query helpers that work on both SQLite and Postgres."""

from collections.abc import Iterable
from typing import Any, TypeVar

from sqlalchemy import (
    ColumnElement,
    bindparam,
    select,
)
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.orm import QueryableAttribute, Session

from maskloop_server.core.errors import NotFoundError
from maskloop_server.core.types import MAX_INT32
from maskloop_server.db.base import Base, list_file_key_columns

RowT = TypeVar("RowT", bound=Base)


def get_row(session: Session, table: type[RowT], row_id: int) -> RowT:
    """Return the row of `table` with `row_id`, or raise `NotFoundError`."""
    row = session.get(table, row_id) if 0 <= row_id <= MAX_INT32 else None
    if row is None:
        raise build_not_found_error(table, row_id)
    return row


def build_not_found_error(table: type[Base], row_id: int) -> NotFoundError:
    return NotFoundError(f"There is no {table.__name__.lower()} {row_id}")


def build_in_clause(column: QueryableAttribute[Any], numbers: Iterable[int]) -> ColumnElement[bool]:
    """Return `column IN numbers` with literal values, because SQLite allows 32,766 parameters and Postgres 65,535."""
    return column.in_(bindparam(None, list(numbers), expanding=True, literal_execute=True))


def build_upsert(dialect: str, table: type[Base]) -> postgresql.Insert | sqlite.Insert:
    """Return an insert into `table` that supports `on_conflict_do_update` in `dialect`."""
    return sqlite.insert(table) if dialect == "sqlite" else postgresql.insert(table)


def get_referenced_keys(session: Session) -> set[str]:
    """Return every key that a row refers to, in nullable columns too."""
    queries = (select(column).where(column.is_not(None)) for column in list_file_key_columns())
    return {key for query in queries for key in session.scalars(query) if key}
