"""The state of the client that sent an edit."""

from dataclasses import dataclass

from maskloop_server.db.models.edits import Edit


@dataclass(frozen=True)
class ClientState:
    """The client's user and the last revision that it had loaded. `NewEdit` documents the last two fields."""

    user_id: int | None = None
    seen_revision: int | None = None
    own_key_prefix: str | None = None

    def is_client_edit(self, edit: Edit) -> bool:
        """Return whether this client sent `edit`, and so knew of it before the server stored it."""
        prefix = self.own_key_prefix
        return prefix is not None and edit.user_id == self.user_id and edit.key.startswith(prefix)
