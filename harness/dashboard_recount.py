"""An independent, naive recount of the dashboard from stored rows, following the definitions in docs/dashboard.md.

It reads no running sum and no cache, and calls no dashboard code. Active time is recounted from the edit log, so it
is comparable only while no sequence with edits has been deleted.
"""

from collections import Counter, defaultdict
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest
from pycocotools import mask as coco
from scipy.stats import binomtest
from sqlalchemy import select

from maskloop_server.db.base import Base

IDLE_TIMEOUT_SECONDS = 120


def assert_dashboard_equals_recount(app_context, api, project_id):
    """Compare every value but `forecast.done_at`, which depends on the clock. `api` is a lead's client."""
    actual = api.get(f"/api/projects/{project_id}/dashboard").raise_for_status().json()
    del actual["forecast"]["done_at"]
    assert_matches(actual, recount_dashboard(app_context, project_id), "dashboard")


def assert_matches(actual, expected, path):
    """Compare recursively. `actual` may have more keys than `expected`, and floats may differ by rounding."""
    if isinstance(expected, dict) and not path.endswith(".states"):
        assert actual is not None, f"{path} is None, expected {expected}"
        for key, value in expected.items():
            assert_matches(actual[key], value, f"{path}.{key}")
    elif isinstance(expected, list):
        assert len(actual) == len(expected), f"{path} is {actual}, expected {expected}"
        for index, value in enumerate(expected):
            assert_matches(actual[index], value, f"{path}[{index}]")
    else:
        approximation = pytest.approx(expected, rel=1e-3, abs=1e-7) if isinstance(expected, float) else expected
        assert actual == approximation, f"{path} is {actual}, expected {expected}"


def recount_dashboard(app_context, project_id):
    """Return the expected body of `GET /api/projects/{project_id}/dashboard`."""
    rows = load_rows(app_context, project_id)
    total = count_tracks(rows, rows.tracks)
    remaining_mask_count = total["unreviewed"] + total["missing"]
    hours = recount_hours(rows)
    return {
        "total": total,
        "sequences": [
            {"id": row.id} | count_tracks(rows, [track for track in rows.tracks if track.sequence_id == row.id])
            for row in rows.sequences.values()
        ],
        "classes": [
            {"id": row.id} | count_tracks(rows, [track for track in rows.tracks if track.class_id == row.id])
            for row in rows.classes
        ],
        "people": recount_members(rows),
        "data_set": recount_dataset(rows),
        "hours": [statistics | {"hour": f"{hour:%Y-%m-%dT%H:%M:%S}Z"} for hour, statistics in hours.items()],
        "rounds": recount_rounds(rows),
        "rejection_rate": divide_or_none(sum(row.state == "sent_back" for row in rows.decisions), len(rows.decisions)),
        "forecast": recount_forecast(rows, hours, remaining_mask_count),
        "audit": recount_audit(rows),
    }


def load_rows(app_context, project_id):
    with app_context.open_snapshot() as session:

        def read_table(name):
            return session.execute(select(Base.metadata.tables[name])).all()

        all_sequences = sorted(read_table("sequences"), key=lambda row: row.name)
        sequences = {row.id: row for row in all_sequences if row.project_id == project_id and not row.archived}
        tracks = {row.id: row for row in read_table("tracks") if row.sequence_id in sequences}
        all_edits = [row for row in read_table("edits") if row.user_id is not None]
        classes = [row for row in read_table("classes") if row.project_id == project_id]
        return SimpleNamespace(
            sequence_ids={row.id for row in all_sequences},
            sequences=sequences,
            classes=sorted(classes, key=lambda row: row.number),
            tracks=[row for row in tracks.values() if not row.removed],
            shapes=[row for row in read_table("shapes") if row.sequence_id in sequences],
            edits={(row.sequence_id, row.revision): row for row in all_edits if row.sequence_id in sequences},
            active_seconds=compute_active_seconds(all_edits),
            decisions=[
                row
                for row in read_table("handovers")
                if row.track_id in tracks and row.state in ("approved", "sent_back")
            ],
            users=sorted(read_table("users"), key=lambda row: row.folded_name),
            roles={row.user_id: row.role for row in read_table("memberships") if row.project_id == project_id},
            audits=[row for row in read_table("audits") if row.project_id == project_id],
            samples=read_table("samples"),
        )


def divide_or_none(numerator, denominator):
    return numerator / denominator if denominator else None


def compute_active_seconds(edits):
    """Return each edit's active time in seconds, by edit id."""
    seconds, previous_times = {}, {}
    for edit in sorted(edits, key=lambda edit: edit.created_at):
        previous = previous_times.get(edit.user_id, datetime.min.replace(tzinfo=UTC))
        seconds[edit.id] = min((edit.created_at - previous).total_seconds(), IDLE_TIMEOUT_SECONDS)
        previous_times[edit.user_id] = edit.created_at
    return seconds


def classify_shape(shape):
    if shape.origin is None:
        return "missing"
    if shape.origin == "manual":
        return "manual"
    return "approved" if shape.approved else "unreviewed"


def count_tracks(rows, tracks):
    tracks_by_id = {track.id: track for track in tracks}
    shapes = [shape for shape in rows.shapes if shape.track_id in tracks_by_id]
    kinds = Counter(map(classify_shape, shapes))
    stale_count = sum(
        (shape.made_from_box, shape.made_from_manual)
        != (shape.box_version, tracks_by_id[shape.track_id].manual_version)
        for shape in shapes
        if classify_shape(shape) == "unreviewed"
    )
    return {kind: kinds[kind] for kind in ("manual", "approved", "unreviewed", "missing")} | {
        "tracks": len(tracks),
        "boxes": len(shapes),
        "stale": stale_count,
        "states": dict(Counter(track.state for track in tracks)),
    }


def list_source_edits(rows, kinds, version_column):
    """Return, for each mask of one of `kinds`, the user's edit whose revision is in `version_column`."""
    shapes = [shape for shape in rows.shapes if classify_shape(shape) in kinds]
    edits = [rows.edits.get((shape.sequence_id, getattr(shape, version_column))) for shape in shapes]
    return [edit for edit in edits if edit is not None]


def count_edit_activity(rows, get_key, key):
    """Count the corrections, accepted masks and active time of the edits for which `get_key(edit) == key`."""
    seconds = sum(rows.active_seconds[edit.id] for edit in rows.edits.values() if get_key(edit) == key)
    return {
        "fixes": sum(get_key(edit) == key for edit in list_source_edits(rows, {"manual"}, "fixed_version")),
        "accepted": sum(get_key(edit) == key for edit in list_source_edits(rows, {"approved"}, "reviewed_version")),
        "active_hours": seconds / 3600,
    }


def recount_members(rows):
    members = []
    for user in rows.users:
        role = "lead" if user.is_owner else rows.roles.get(user.id)
        decisions = [decision.state for decision in rows.decisions if decision.worker_id == user.id]
        if not (role or decisions or any(edit.user_id == user.id for edit in rows.edits.values())):
            continue
        activity = count_edit_activity(rows, lambda edit: edit.user_id, user.id)
        assigned_states = [
            track.state
            for track in rows.tracks
            if (track.assignee_id or rows.sequences[track.sequence_id].assignee_id) == user.id
        ]
        statistics = {
            "id": user.id,
            "role": role,
            "fixes_per_hour": divide_or_none(activity["fixes"], activity["active_hours"]),
            "assigned_tracks": len(assigned_states),
            "assigned_done": assigned_states.count("in_review") + assigned_states.count("approved"),
            "approved_tracks": decisions.count("approved"),
            "sent_back": decisions.count("sent_back"),
            "rejection_rate": divide_or_none(decisions.count("sent_back"), len(decisions)),
        }
        members.append(activity | statistics)
    return members


def recount_dataset(rows):
    splits = [name for name in ("train", "val") if any(row.split == name for row in rows.sequences.values())]
    dataset_rows = []
    for split in splits + ["all"] * (len(splits) > 1):
        sequences = {key: row for key, row in rows.sequences.items() if split in (row.split, "all")}
        for object_class in rows.classes:
            tracks = [row for row in rows.tracks if row.sequence_id in sequences and row.class_id == object_class.id]
            counts = count_tracks(rows, tracks)
            mask_count = counts["manual"] + counts["approved"] + counts["unreviewed"]
            dataset_rows.append(
                {
                    "split": split,
                    "class_name": object_class.name,
                    "sequences": len(sequences),
                    "frames": sum(row.frame_count for row in sequences.values()),
                    "tracks": len(tracks),
                    "masks": mask_count,
                    "manual": counts["manual"],
                    "manual_share": divide_or_none(counts["manual"], mask_count),
                }
            )
    return dataset_rows


def get_hour(edit):
    return edit.created_at.replace(minute=0, second=0, microsecond=0)


def list_review_hours(rows):
    return [get_hour(edit) for edit in list_source_edits(rows, {"manual", "approved"}, "reviewed_version")]


def recount_hours(rows):
    remaining_mask_count = sum(classify_shape(shape) in ("missing", "unreviewed") for shape in rows.shapes)
    review_hours = list_review_hours(rows)
    return {
        hour: count_edit_activity(rows, get_hour, hour)
        | {"left": remaining_mask_count + sum(review_hour > hour for review_hour in review_hours)}
        for hour in sorted(set(map(get_hour, rows.edits.values())))
    }


def recount_forecast(rows, hours, remaining_mask_count):
    recent_hours = [hour for hour in hours if hour > max(hours) - timedelta(days=7)]
    reviewed_count = sum(hour in recent_hours for hour in list_review_hours(rows))
    masks_per_hour = divide_or_none(reviewed_count, sum(hours[hour]["active_hours"] for hour in recent_hours)) or None
    return {
        "masks_left": remaining_mask_count,
        "masks_per_hour": masks_per_hour,
        "hours_left": divide_or_none(remaining_mask_count, masks_per_hour),
    }


def compute_iou_distance(sequence, *rles):
    size = [sequence.height, sequence.width]
    masks = [{"size": size, "counts": rle.encode()} for rle in rles]
    union_area = int(coco.area(coco.merge(masks)))
    return 1 - int(coco.area(coco.merge(masks, intersect=True))) / union_area if union_area else 0.0


def recount_rounds(rows):
    corrections_by_round = defaultdict(list)
    for shape in rows.shapes:
        if shape.origin == "manual" and shape.fix_statistics:
            corrections_by_round[shape.fix_statistics["round"]].append(shape)
    rounds = []
    for number, corrections in sorted(corrections_by_round.items()):
        distances = [
            compute_iou_distance(rows.sequences[shape.sequence_id], shape.fix_statistics["replaced_rle"], shape.rle)
            for shape in corrections
        ]
        mask_count = sum(shape.fix_statistics["masks"] for shape in corrections)
        rounds.append(
            {
                "number": number,
                "fixes": len(corrections),
                "fix_change": sum(distances) / len(corrections),
                "masks": mask_count,
                "mask_change": divide_or_none(
                    sum(shape.fix_statistics["mask_change"] for shape in corrections), mask_count
                ),
            }
        )
    return rounds


def recount_audit(rows):
    candidates = []
    for audit in rows.audits:
        samples = [sample for sample in rows.samples if sample.audit_id == audit.id]
        excluded_ids = {sample.sequence_id for sample in samples if sample.bad is None} - rows.sequence_ids
        ratings = [sample.bad for sample in samples if sample.sequence_id not in excluded_ids]
        incorrect_count, rated_count = ratings.count(True), len(ratings) - ratings.count(None)
        if rated_count:
            low, high = binomtest(incorrect_count, rated_count).proportion_ci()
            candidates.append(
                {
                    "id": audit.id,
                    "size": len(ratings),
                    "judged": rated_count,
                    "bad": incorrect_count,
                    "finished": None not in ratings,
                    "estimate": {"share": incorrect_count / rated_count, "low": float(low), "high": float(high)},
                }
            )
    return max(candidates, key=lambda audit: (audit["finished"], audit["id"]), default=None)
