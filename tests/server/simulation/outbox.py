"""A client that queues and resends edits by the rules of annotator_ui/src/saving and editor/undoHistory.ts."""

from dataclasses import dataclass, field, replace
from itertools import count

from tests.server.simulation.state import ServerState

BLANK_SHAPE = {"base": (0, None), "box": None, "origin": None, "approved": False, "pixels": 0}


@dataclass(eq=False)
class Entry:
    """One gesture. `patches` are ((track id, frame), changed fields or None), one for each operation, or none."""

    key: str
    key_prefix: str
    operations: list
    patches: list
    view: ServerState  # What its author had seen.
    new_track_id: int | None = None  # Negative.
    reverted: "Entry | None" = None
    brush_pixels: int = 0  # The pixels that the gesture touched.
    first_result: dict | None = None  # The response that the client did not receive.

    def filter_operations(self, indices, key):
        operations, patches = ([items[index] for index in indices] for items in (self.operations, self.patches))
        return replace(self, key=key, operations=operations, patches=patches)


@dataclass
class Client:
    name: str
    scene: object
    view: ServerState
    is_online: bool = True
    is_member: bool = True
    page_number: int = 0
    waiting: list = field(default_factory=list)
    stored: list = field(default_factory=list)  # Entries that are newer than `view`, and still displayed.
    cards: list = field(default_factory=list)  # Refused entries.
    undo_stack: list = field(default_factory=list)  # Pairs of an entry and its inverse patches.
    redo_stack: list = field(default_factory=list)
    track_ids: dict = field(default_factory=dict)  # The server's id for each negative one.
    counter: count = field(default_factory=lambda: count(1))

    @property
    def key_prefix(self):
        return f"{self.name}-page{self.page_number}_"

    def create_key(self):
        return f"{self.key_prefix}{next(self.counter)}"

    def resolve_id(self, track_id):
        return self.track_ids.get(track_id, track_id)

    def get_displayed_shapes(self):
        shapes = dict(self.view.shapes)
        for (track_id, frame), change in (patch for entry in self.stored + self.waiting for patch in entry.patches):
            key = self.resolve_id(track_id), frame
            if change is None:
                shapes.pop(key, None)
                continue
            shapes[key] = shapes.get(key, BLANK_SHAPE) | change
            if shapes[key]["origin"] == "manual":
                for other in [other for other in shapes if other != key and other[1] == frame]:
                    shapes[other] = shapes[other] | {"pixels": shapes[other]["pixels"] & ~change.get("pixels", 0)}
        return shapes

    def submit(self, operations, patches=(), *, stack=None, **details):
        """Queue a gesture, and push its inverse onto `stack`, which defaults to the undo stack."""
        key, shapes = self.create_key(), self.get_displayed_shapes()
        inverse_patches, stamped_patches = [], []
        for (track_id, frame), change in patches:
            shape = shapes.get((self.resolve_id(track_id), frame))
            inverse = {name: shape.get(name) for name in change} if shape and change else shape
            inverse_patches.append(((track_id, frame), inverse))
            stamps = {"base": (change["base"][0], key)} if change and "base" in change else {}
            stamps |= {"box_edit": key} if change and "box" in change else {}
            stamped_patches.append(((track_id, frame), change and change | stamps))
        entry = Entry(key, self.key_prefix, operations, stamped_patches, self.view, **details)
        self.waiting.append(entry)
        if stack is None:
            stack, self.redo_stack = self.undo_stack, []
        stack.append((entry, inverse_patches))

    def revert_latest(self, source_stack, target_stack):
        if source_stack:
            entry, patches = source_stack.pop()
            self.submit([{"type": "revert", "key": entry.key}], patches, stack=target_stack, reverted=entry)

    def reload(self, state):
        """Start a new page, which inherits the outbox but neither the key prefix nor the undo history."""
        self.page_number += 1
        self.undo_stack, self.redo_stack, self.is_online = [], [], True
        self.refresh_view(state)

    def refresh_view(self, state):
        self.view, self.stored = state, []

    def build_request(self, entry):
        """Return the request body, or None if `entry` names a track that the server has not created."""
        operations = []
        for operation in entry.operations:
            ids = {name: self.resolve_id(operation[name]) for name in ("track_id", "other_id") if name in operation}
            if min(ids.values(), default=0) < 0:
                return None
            operations.append(operation | ids)
        client_state = {"seen_revision": entry.view.revision, "own_key_prefix": entry.key_prefix}
        return {"key": entry.key, "operations": operations, "author_id": self.scene.user_id, **client_state}

    def mark_stored(self, entry, result):
        self.waiting.remove(entry)
        self.stored.append(entry)
        if entry.new_track_id:
            self.track_ids[entry.new_track_id] = result["added_track_id"]

    def mark_refused(self, entry, conflict_indices=()):
        """Resend what did not conflict, and keep a card for the rest unless its author has undone it."""
        chain = [entry]
        for later in self.waiting:
            if later.reverted is chain[-1]:
                chain.append(later)
        is_undone = len(chain) % 2 == 0
        remainder = [index for index in range(len(entry.operations)) if index not in conflict_indices]
        if conflict_indices and remainder:
            self.cards += [] if is_undone else [entry.filter_operations(conflict_indices, self.create_key())]
            resent = entry.filter_operations(remainder, entry.key)
            entry.operations, entry.patches = resent.operations, resent.patches
            return
        self.cards += [] if is_undone else [entry]
        self.waiting = [other for other in self.waiting if other not in chain]
        for stack in self.undo_stack, self.redo_stack:
            stack[:] = [step for step in stack if step[0] not in chain]
        for operation in (other.operations[0] for other in self.waiting):
            if operation.get("base_edit") in [abandoned.key for abandoned in chain]:
                operation["base_edit"] = entry.operations[0].get("base_edit") if is_undone else entry.key
