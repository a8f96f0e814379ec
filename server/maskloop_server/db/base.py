"""The declarative base and the column types that all tables share."""

from datetime import UTC, datetime
from typing import Annotated, Any, ClassVar

from sqlalchemy import (
    JSON,
    Column,
    DateTime,
    Dialect,
    Double,
    MetaData,
    TypeDecorator,
)
from sqlalchemy.orm import DeclarativeBase, mapped_column

# Tables with deletable rows use this, so that a stale tab or link cannot address a new row with a reused id.
NEVER_REUSE_IDS = {"sqlite_autoincrement": True}
# This is the storage key of a published file or directory. It is backed up, and removed with its project or sequence.
FileKey = Annotated[str, mapped_column(info={"holds_file": True})]


class UtcDateTime(TypeDecorator[datetime]):
    """A timezone-aware datetime, stored as naive UTC because SQLite discards time zones."""

    impl = DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


class Base(DeclarativeBase):
    # Constraints are named so that migrations can alter them, on SQLite too.
    metadata = MetaData(
        naming_convention={
            "ix": "ix_%(table_name)s_%(column_0_N_name)s",
            "uq": "uq_%(table_name)s_%(column_0_N_name)s",
            "fk": "fk_%(table_name)s_%(column_0_N_name)s",
            "pk": "pk_%(table_name)s",
        }
    )
    type_annotation_map: ClassVar = {
        datetime: UtcDateTime,
        float: Double,
        dict[str, Any]: JSON(none_as_null=True),
        list[Any]: JSON(none_as_null=True),
    }


def get_utc_now() -> datetime:
    return datetime.now(UTC)


def list_file_key_columns() -> list[Column[Any]]:
    return [column for table in Base.metadata.sorted_tables for column in table.c if column.info.get("holds_file")]
