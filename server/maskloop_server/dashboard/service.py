"""Builds a project's dashboard."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import get_args

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from maskloop_server.accounts.members import list_members
from maskloop_server.annotations.sequences import list_active_sequences
from maskloop_server.audits.service import find_dashboard_audit
from maskloop_server.dashboard.schemas import ClassProgress, Dashboard, DatasetSummaryRow, UserProgress
from maskloop_server.dashboard.throughput import compute_ratio, compute_throughput, list_correction_rounds
from maskloop_server.db.models.accounts import User
from maskloop_server.db.models.projects import Project
from maskloop_server.db.models.sequences import Sequence, Split
from maskloop_server.db.models.statistics import HourlyActivity
from maskloop_server.db.models.tracks import Track
from maskloop_server.db.models.workflow import TrackStateTransition
from maskloop_server.statistics.counts import TrackCounts, get_track_counts, sum_counts
from maskloop_server.statistics.service import build_sequence_status

ReviewDecisionCounts = dict[int | None, Counter[str]]  # Decision counts, by the id of the annotator.


def build_dashboard(session: Session, project: Project) -> Dashboard:
    sequences = list_active_sequences(session, project.id)
    counts_by_sequence = get_track_counts(session, sequences)
    track_counts = [counts for sequence in sequences for counts in counts_by_sequence[sequence.id]]
    total = sum_counts(track_counts)
    hours, forecast = compute_throughput(session, list(counts_by_sequence), total.unreviewed + total.missing)
    decisions = _count_review_decisions(session, list(counts_by_sequence))
    return Dashboard(
        total=total,
        sequences=[build_sequence_status(sequence, counts_by_sequence[sequence.id]) for sequence in sequences],
        classes=[
            ClassProgress(
                id=object_class.id,
                name=object_class.name,
                **dict(sum_counts([counts for counts in track_counts if counts.class_id == object_class.id])),
            )
            for object_class in project.classes
        ],
        people=list(_iterate_user_progress(session, project, sequences, counts_by_sequence, decisions)),
        data_set=list(_iterate_dataset_rows(project, sequences, counts_by_sequence)),
        hours=hours,
        rounds=list_correction_rounds(session, list(counts_by_sequence)),
        rejection_rate=_compute_rejection_rate(sum(decisions.values(), Counter())),
        forecast=forecast,
        audit=find_dashboard_audit(session, project.id),
    )


def _count_review_decisions(session: Session, sequence_ids: list[int]) -> ReviewDecisionCounts:
    query = select(TrackStateTransition.annotator_id, TrackStateTransition.state, func.count()).join(Track)
    query = query.where(Track.sequence_id.in_(sequence_ids), TrackStateTransition.state.in_(("approved", "sent_back")))
    decisions: ReviewDecisionCounts = defaultdict(Counter)
    for annotator_id, state, count in session.execute(
        query.group_by(TrackStateTransition.annotator_id, TrackStateTransition.state)
    ):
        decisions[annotator_id][state] = count
    return decisions


def _compute_rejection_rate(decisions: Counter[str]) -> float | None:
    return compute_ratio(decisions["sent_back"], decisions.total())


def _iterate_user_progress(
    session: Session,
    project: Project,
    sequences: list[Sequence],
    counts_by_sequence: dict[int, list[TrackCounts]],
    decisions: ReviewDecisionCounts,
) -> Iterator[UserProgress]:
    activity_query = select(
        HourlyActivity.user_id,
        *map(func.sum, (HourlyActivity.correction_count, HourlyActivity.accepted_count, HourlyActivity.active_seconds)),
    )
    activity_query = activity_query.where(HourlyActivity.sequence_id.in_(counts_by_sequence)).group_by(
        HourlyActivity.user_id
    )
    activity_by_user = {user_id: activity for user_id, *activity in session.execute(activity_query)}
    roles = {member.id: member.role for member in list_members(session, project.id)}
    assigned_state_counts: dict[int | None, Counter[str]] = defaultdict(Counter)
    for sequence in sequences:
        for counts in counts_by_sequence[sequence.id]:
            assigned_state_counts[counts.assignee_id or sequence.assignee_id][counts.state] += 1
    user_ids = {*roles, *activity_by_user, *filter(None, decisions)}
    users_query = select(User.id, User.name).where(User.id.in_(user_ids)).order_by(User.folded_name)
    for user_id, name in session.execute(users_query):
        correction_count, accepted_count, active_seconds = activity_by_user.get(user_id, (0, 0, 0))
        yield UserProgress(
            id=user_id,
            name=name,
            role=roles.get(user_id),
            fixes=correction_count,
            accepted=accepted_count,
            active_hours=active_seconds / 3600,
            fixes_per_hour=compute_ratio(3600 * correction_count, active_seconds),
            assigned_tracks=assigned_state_counts[user_id].total(),
            assigned_done=assigned_state_counts[user_id]["in_review"] + assigned_state_counts[user_id]["approved"],
            approved_tracks=decisions[user_id]["approved"],
            sent_back=decisions[user_id]["sent_back"],
            rejection_rate=_compute_rejection_rate(decisions[user_id]),
        )


def _iterate_dataset_rows(
    project: Project, sequences: list[Sequence], counts_by_sequence: dict[int, list[TrackCounts]]
) -> Iterator[DatasetSummaryRow]:
    sequences_by_split = {
        split: split_sequences
        for split in get_args(Split)
        if (split_sequences := [sequence for sequence in sequences if sequence.split == split])
    }
    for split, split_sequences in (
        sequences_by_split | {"all": sequences} if len(sequences_by_split) > 1 else sequences_by_split
    ).items():
        for object_class in project.classes:
            track_counts = [
                counts
                for sequence in split_sequences
                for counts in counts_by_sequence[sequence.id]
                if counts.class_id == object_class.id
            ]
            mask_count, manual_count = (
                sum(counts.boxes - counts.missing for counts in track_counts),
                sum(counts.manual for counts in track_counts),
            )
            yield DatasetSummaryRow(
                split=split,
                class_name=object_class.name,
                sequences=len(split_sequences),
                frames=sum(sequence.frame_count for sequence in split_sequences),
                tracks=len(track_counts),
                masks=mask_count,
                manual=manual_count,
                manual_share=compute_ratio(manual_count, mask_count),
            )
