"""Attribute reviewed masks to edits, recount the dashboard's sums, and let audit samples outlive their sequences"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import datetime
from typing import Any

import sqlalchemy as sa
from alembic import op
from pycocotools import mask as coco

revision = "0003"
down_revision = "0002"

_BATCH_SIZE = 2000
_LAST_ROUND = 12
_MOVING_ACTIONS = ("revert", "split_track", "swap_tracks", "merge_tracks")
_UNATTRIBUTED: dict[str, Any] = {"reviewed_version": 0, "fixed_version": 0, "fix_statistics": None}
_JSON = sa.JSON(none_as_null=True)
_SAMPLE_COLUMNS = {
    "sequence_id": (sa.Integer, "sequences.id"),
    "sequence_name": (sa.String, "sequences.name"),
    "width": (sa.Integer, "sequences.width"),
    "height": (sa.Integer, "sequences.height"),
    "class_id": (sa.Integer, "classes.id"),
    "class_name": (sa.String, "classes.name"),
    "sequence_mask_count": (sa.Integer, "counts.mask_count"),
}


def _declare_table(name: str, *untyped: str, **typed: Any) -> sa.TableClause:
    return sa.table(name, *map(sa.column, untyped), *(sa.column(key, type_) for key, type_ in typed.items()))


_edits = _declare_table("edits", "id", "sequence_id", "revision", "user_id", "action", created_at=sa.DateTime)
_changes = _declare_table("changes", "id", "edit_id", "track_id", "frame", before=_JSON, after=_JSON)
_shapes = _declare_table(
    "shapes",
    *("sequence_id", "track_id", "frame", "origin", "rle", "drawn_version", "reviewed_version", "fixed_version"),
    approved=sa.Boolean,
    fix_statistics=_JSON,
)
_activities = _declare_table(
    "activities",
    *("sequence_id", "user_id", "fixes", "accepted", "settled", "seconds"),
    hour=sa.DateTime,
    last_at=sa.DateTime,
)
_rounds = _declare_table("rounds", "sequence_id", "number", "fixes", "fix_change", "masks", "mask_change")


def upgrade() -> None:
    _detach_samples()
    for name in ("reviewed_version", "fixed_version"):
        op.add_column("shapes", sa.Column(name, sa.Integer(), server_default="0", nullable=False))
    op.add_column("shapes", sa.Column("fix_statistics", _JSON, nullable=True))
    op.create_index("ix_edits_sequence_id_revision", "edits", ["sequence_id", "revision"])
    for sequence in op.get_bind().execute(sa.text("SELECT id, height, width FROM sequences")).all():
        recount = _SequenceRecount(op.get_bind(), *sequence)
        recount.replay_log()
        recount.store_sums(recount.attribute_shapes())


def _detach_samples() -> None:
    for name, (type_, _) in _SAMPLE_COLUMNS.items():
        op.add_column("samples", sa.Column(name, type_(), nullable=True))
    # A sequence's mask count at the time of the draw was not stored, so today's stands in for it.
    op.execute(
        f"""
        UPDATE samples SET {", ".join(f"{name} = {source}" for name, (_, source) in _SAMPLE_COLUMNS.items())}
        FROM tracks
        JOIN classes ON classes.id = tracks.class_id
        JOIN sequences ON sequences.id = tracks.sequence_id
        JOIN (
            SELECT sequences.id, count(shapes.origin) AS mask_count
            FROM sequences LEFT JOIN shapes ON shapes.sequence_id = sequences.id GROUP BY sequences.id
        ) AS counts ON counts.id = sequences.id
        WHERE tracks.id = samples.track_id
        """
    )
    with op.batch_alter_table("samples") as samples:
        samples.drop_index("ix_samples_track_id")
        samples.drop_constraint("fk_samples_track_id", type_="foreignkey")
        for name, (type_, _) in _SAMPLE_COLUMNS.items():
            samples.alter_column(name, existing_type=type_(), nullable=False)


def _is_manual(shape: Any) -> bool:
    return bool(shape) and shape["origin"] == "manual"


def _is_reviewed(shape: Any) -> bool:
    return bool(shape) and (shape["origin"] == "manual" or shape["approved"])


def _identify_mask(frame: int, shape: Any) -> tuple[int, int, int]:
    """Return a key that stays the same when a reviewed mask moves to another track or is restored by an undo."""
    return frame, shape["drawn_version"] if _is_manual(shape) else -1, hash(shape["rle"])


class _SequenceRecount:
    """Derives each reviewed mask's attribution from one sequence's edit log, and the sums from those."""

    def __init__(self, connection: sa.Connection, sequence_id: int, height: int, width: int) -> None:
        self.connection, self.sequence_id, self.size = connection, sequence_id, [height, width]
        self.attributions: dict[tuple[int, int, int], dict[str, Any]] = {}
        edits = sa.select(_edits).where(_edits.c.sequence_id == sequence_id, _edits.c.user_id.is_not(None))
        self.user_hours: dict[int, tuple[int, datetime]] = {
            edit.revision: (edit.user_id, edit.created_at.replace(minute=0, second=0, microsecond=0))
            for edit in connection.execute(edits)
        }

    def replay_log(self) -> None:
        """Add the attribution to every snapshot of a reviewed mask, so that undoing an old edit restores it too."""
        manual = sa.select(_shapes.c.track_id).where(
            _shapes.c.sequence_id == self.sequence_id, _shapes.c.origin == "manual"
        )
        manual_counts = Counter(self.connection.scalars(manual))
        for batch in self._read_changes():  # Count back to the start, where only imported masks remain.
            for change in batch:
                manual_counts[change.track_id] -= _is_manual(change.after) - _is_manual(change.before)
        for batch in self._read_changes():
            rows = []
            for change in batch:
                manual_counts[change.track_id] += _is_manual(change.after) - _is_manual(change.before)
                before, after = change.before, change.after
                if _is_reviewed(before):
                    before = before | self._get_attribution(change.frame, before)
                if _is_reviewed(after):
                    after = after | self._attribute_change(change, max(manual_counts[change.track_id], 1))
                if _is_reviewed(before) or _is_reviewed(after):
                    rows.append({"change_id": change.id, "before": before, "after": after})
            if rows:
                self.connection.execute(_changes.update().where(_changes.c.id == sa.bindparam("change_id")), rows)

    def attribute_shapes(self) -> list[dict[str, Any]]:
        """Store the attribution of every reviewed mask that a person's edit made, and return these masks."""
        is_reviewed = _shapes.c.approved | (_shapes.c.origin == "manual")
        query = sa.select(_shapes).where(_shapes.c.sequence_id == self.sequence_id, is_reviewed)
        masks = []
        for shape in self.connection.execute(query.execution_options(yield_per=_BATCH_SIZE)).mappings():
            attribution = self._get_attribution(shape["frame"], shape)
            if attribution != _UNATTRIBUTED:
                masks.append(attribution | {"shape_track_id": shape["track_id"], "shape_frame": shape["frame"]})
        self._distribute_regenerations(masks)
        same_shape = (_shapes.c.track_id == sa.bindparam("shape_track_id")) & (
            _shapes.c.frame == sa.bindparam("shape_frame")
        )
        for start in range(0, len(masks), _BATCH_SIZE):
            self.connection.execute(_shapes.update().where(same_shape), masks[start : start + _BATCH_SIZE])
        return masks

    def store_sums(self, masks: list[dict[str, Any]]) -> None:
        """Replace the sequence's counts in `activities` and `rounds` by those of `masks`. Active time is kept."""
        activities: dict[tuple[int, datetime], dict[str, Any]] = {}
        zeros = {"sequence_id": self.sequence_id, "fixes": 0, "accepted": 0, "settled": 0}
        for user_id, hour in self.user_hours.values():
            activities[user_id, hour] = zeros | {"user_id": user_id, "hour": hour, "seconds": 0.0, "last_at": hour}
        stored = sa.select(_activities).where(_activities.c.sequence_id == self.sequence_id)
        for row in self.connection.execute(stored).mappings():
            activities[row["user_id"], row["hour"]] = dict(row) | zeros
        rounds: dict[int, dict[str, Any]] = defaultdict(lambda: defaultdict(int))
        for mask in masks:
            if reviewed := self.user_hours.get(mask["reviewed_version"]):
                activities[reviewed]["settled"] += 1
                activities[reviewed]["accepted"] += not mask["fixed_version"]
            if fixed := self.user_hours.get(mask["fixed_version"]):
                activities[fixed]["fixes"] += 1
                if statistics := mask["fix_statistics"]:
                    rounds[statistics["round"]]["fixes"] += 1
                    for name in ("fix_change", "masks", "mask_change"):
                        rounds[statistics["round"]][name] += statistics[name]
        round_rows = [{"sequence_id": self.sequence_id, "number": number, **sums} for number, sums in rounds.items()]
        for table, rows in ((_activities, list(activities.values())), (_rounds, round_rows)):
            self.connection.execute(table.delete().where(table.c.sequence_id == self.sequence_id))
            if rows:
                self.connection.execute(table.insert(), rows)

    def _read_changes(self) -> Iterator[list[Any]]:
        """Yield the changes of shapes in batches, oldest first."""
        joined = _changes.join(_edits, _edits.c.id == _changes.c.edit_id)
        is_shape = _changes.c.track_id.is_not(None) & _changes.c.frame.is_not(None)
        query = sa.select(_changes.c.id).select_from(joined).where(_edits.c.sequence_id == self.sequence_id, is_shape)
        change_ids = sorted(self.connection.scalars(query))
        changes = sa.select(_changes, _edits.c.revision, _edits.c.action).select_from(joined).order_by(_changes.c.id)
        for start in range(0, len(change_ids), _BATCH_SIZE):
            in_batch = _changes.c.id.in_(change_ids[start : start + _BATCH_SIZE])
            yield list(self.connection.execute(changes.where(in_batch)))

    def _get_attribution(self, frame: int, shape: Any) -> dict[str, Any]:
        return self.attributions.get(_identify_mask(frame, shape), _UNATTRIBUTED)

    def _attribute_change(self, change: Any, manual_count: int) -> dict[str, Any]:
        before, after = change.before, change.after
        is_drawn = _is_manual(after) and after["drawn_version"] == change.revision
        if change.action in _MOVING_ACTIONS and not is_drawn:
            return self._get_attribution(change.frame, after)
        attribution = _UNATTRIBUTED | {"reviewed_version": change.revision}
        if _is_reviewed(before):
            attribution = dict(self._get_attribution(change.frame, before))
        if is_drawn and change.revision not in self.user_hours:
            attribution = _UNATTRIBUTED
        elif is_drawn:
            attribution["fixed_version"] = change.revision
            if not _is_manual(before) and before and before["rle"]:
                fix = {"round": min(manual_count, _LAST_ROUND), "replaced_rle": before["rle"]}
                attribution["fix_statistics"] = fix | {"masks": 0, "mask_change": 0.0, "masks_since_stroke": 0}
        if statistics := attribution["fix_statistics"]:
            fix_change = self._compute_distance(statistics["replaced_rle"], after["rle"])
            attribution["fix_statistics"] = statistics | {"fix_change": fix_change}
        self.attributions[_identify_mask(change.frame, after)] = attribution
        return attribution

    def _compute_distance(self, rle: str, other_rle: str) -> float:
        """Return 1 - IoU of two run-length encoded masks, and 0 if both are empty."""
        if rle == other_rle:
            return 0.0
        first, second = ({"size": self.size, "counts": counts.encode()} for counts in (rle, other_rle))
        return 1 - float(coco.iou([first], [second], [False])[0, 0])

    def _distribute_regenerations(self, masks: list[dict[str, Any]]) -> None:
        """Share each round's regenerated masks, which were stored only as sums, evenly among the round's fixes."""
        fixes_by_round = defaultdict(list)
        for mask in masks:
            if mask["fix_statistics"]:
                fixes_by_round[mask["fix_statistics"]["round"]].append(mask)
        stored = sa.select(_rounds).where(_rounds.c.sequence_id == self.sequence_id, _rounds.c.masks > 0)
        for row in self.connection.execute(stored):
            fixes = fixes_by_round[row.number]
            for index, fix in enumerate(fixes):
                mask_count = len(range(index, row.masks, len(fixes)))
                share = {"masks": mask_count, "mask_change": row.mask_change * mask_count / row.masks}
                fix["fix_statistics"] = fix["fix_statistics"] | share
