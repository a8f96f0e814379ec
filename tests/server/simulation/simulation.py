"""A seeded random interleaving of three annotators, a reviewer, a lead and a worker."""

from collections import Counter
from random import Random

from tests.server.simulation import gestures, invariants
from tests.server.simulation.outbox import Client
from tests.server.simulation.pixels import decode_rle
from tests.server.simulation.state import FRAMES, read_state
from tests.support.accounts import sign_in
from tests.support.dashboard_recount import assert_dashboard_equals_recount
from tests.support.scene import OBJECTS, block

CHECK_INTERVAL = 8  # Steps between two checks of the work lists and the dashboard.
DELETING_TYPES = ("delete_track", "mark_outside", "revert")


class Simulation:
    def __init__(self, seed, lead, member):
        self.rng, self.lead, self.reviewer = Random(seed), lead, member("reviewer-1", "reviewer")
        for number in OBJECTS:
            lead.edit("mark_outside", number, frame=FRAMES.stop, until="end")
        self.state = read_state(lead)
        self.setup_edit_count = len(self.state.edit_keys)
        names = [f"annotator-{number}" for number in (1, 2, 3)]
        self.clients = [Client(name, member(name, "annotator"), self.state) for name in names]
        self.own_pixels = {name: [] for name in names}  # Pairs of a revision and the manual pixels that it added.
        self.acknowledged_keys = []
        self.outcomes = Counter()

    def run(self, step_count):
        action_weights = {
            self.perform_gesture: 50,
            self.deliver_entry: 8,
            self.toggle_connection: 10,
            self.reload_page: 2,
            self.recover_card: 4,
            self.hand_in_track: 3,
            self.review_track: 6,
            self.restore_deletion: 3,
            self.generate_masks: 4,
            self.assign_track: 2,
            self.remove_class: 1.5,
            self.toggle_membership: 2,
        }
        for step in range(step_count):
            self.choose_weighted(action_weights)(self.rng.choice(self.clients))
            if step % CHECK_INTERVAL == 0:
                self.check_project()
        for client in self.clients:
            if not client.is_member:
                self.toggle_membership(client)
            client.is_online = True
            while client.waiting:
                self.deliver_entry(client)
        self.check_project()
        # The keys of the server's own edits do not start with a client's name.
        assert [key for key in self.state.edit_keys if key.startswith("annotator-")] == self.acknowledged_keys

    def choose_weighted(self, weights):
        return self.rng.choices(list(weights), list(weights.values()))[0]

    def check_project(self):
        members = [self.reviewer, self.lead, *(client.scene for client in self.clients if client.is_member)]
        invariants.assert_unfinished_tracks_listed(self.state, members)
        assert_dashboard_equals_recount(self.lead.store, self.lead.api, self.lead.project_id)

    # Annotators

    def synchronize(self, client):
        """Send the outbox until a response is lost, and then fetch the current state."""
        while client.is_online and client.is_member and client.waiting:
            self.deliver_entry(client)
        if client.is_online and client.is_member:
            client.refresh_view(self.state)

    def perform_gesture(self, client):
        self.synchronize(client)
        keys = sorted(client.get_displayed_shapes())
        gesture = self.choose_weighted(gestures.GESTURE_WEIGHTS) if keys else gestures.draw_new_track
        gesture(self.rng, client, self.rng.choice(keys or [(None, FRAMES.start)]))
        self.synchronize(client)

    def toggle_connection(self, client):
        client.is_online = not client.is_online
        self.synchronize(client)

    def reload_page(self, client):
        if client.is_member:
            client.reload(self.state)

    def deliver_entry(self, client):
        """Send the oldest entry. On an offline client, this is a connection that lasts for one request."""
        if not client.waiting:
            return
        entry, before = client.waiting[0], self.state
        body, action = client.build_request(entry), entry.operations[0]["type"]
        if body is None:
            return client.mark_refused(entry)
        response = client.scene.api.post(f"/api/sequences/{self.lead.id}/edits", json=body)
        self.state, result = read_state(self.lead), response.json()
        print(entry.key, body["seen_revision"], summarize_operations(body), response.status_code, result)
        if entry.first_result or response.status_code != 200:
            assert (self.state.shapes, self.state.tracks) == (before.shapes, before.tracks)
            assert self.state.edit_keys == before.edit_keys
        if not client.is_member:
            assert response.status_code in (403, 404)
        elif entry.first_result:
            assert result == entry.first_result, "a retry must return the first result"
            self.outcomes["retried"] += 1
            client.mark_stored(entry, result)
        elif response.status_code == 200:
            self.check_stored_entry(client, entry, before)
            self.outcomes[action] += 1
            if self.rng.random() < 0.1:
                entry.first_result, client.is_online = result, False
            else:
                client.mark_stored(entry, result)
        else:
            # The browser drops an entry after a 400, so only a split outside the track's frames may get one.
            assert response.status_code == 409 or (response.status_code, action) == (400, "split_track"), result
            client.mark_refused(entry, sorted(map(int, result.get("conflicts", ()))))
            self.outcomes["partially_refused" if entry in client.waiting else "refused"] += 1

    def check_stored_entry(self, client, entry, before):
        assert self.state.edit_keys == [*before.edit_keys, entry.key]
        self.acknowledged_keys.append(entry.key)
        invariants.assert_operations_applied(entry.operations, self.state)
        action, seen_pixels = entry.operations[0]["type"], self.get_seen_pixels(client, entry)
        reached_pixels = {frame: pixels & self.get_reach(entry, frame) for frame, pixels in seen_pixels.items()}
        visible_permitted = seen_pixels if action in DELETING_TYPES else reached_pixels
        # A joined mask has one position in the depth order, so a neighbour between its parts loses covered pixels.
        stored_permitted = seen_pixels if action == "merge_tracks" else visible_permitted
        invariants.assert_manual_pixels_kept(before, self.state, action, visible_permitted, ["pixels"])
        invariants.assert_manual_pixels_kept(before, self.state, action, stored_permitted, ["stored_pixels"])
        old, new = invariants.get_manual_pixels(before), invariants.get_manual_pixels(self.state)
        added_pixels = {frame: new[frame] & ~old[frame] | self.get_reach(entry, frame) for frame in FRAMES}
        self.own_pixels[client.name].append((self.state.revision, added_pixels))

    @staticmethod
    def get_reach(entry, frame):
        """Return the pixels in `frame` that a drawing or an accept can affect: its brush and its whole mask."""
        operations = [operation for operation in entry.operations if operation.get("frame") == frame]
        return sum(entry.brush_pixels | decode_rle(operation.get("rle")) for operation in operations)

    def get_seen_pixels(self, client, entry):
        """Return, by frame, the pixels that were manual in the view of `entry`, or that its author added later."""
        seen_pixels = invariants.get_manual_pixels(entry.view)
        later = [pixels for revision, pixels in self.own_pixels[client.name] if revision > entry.view.revision]
        for pixels in later + ([self.get_seen_pixels(client, entry.reverted)] if entry.reverted else []):
            seen_pixels = {frame: seen_pixels[frame] | pixels[frame] for frame in FRAMES}
        return seen_pixels

    def recover_card(self, client):
        """Save a refused mask on the track that now holds its object, or as a new track. That must succeed."""
        self.synchronize(client)
        cards = [card for card in client.cards if card.operations[0]["type"] in ("set_mask", "add_track")]
        if not (cards and client.is_online and client.is_member):
            return
        client.cards.remove(cards[0])
        [operation] = cards[0].operations
        frame, pixels = operation["frame"], decode_rle(operation["rle"])
        track_id, holder_id = client.resolve_id(operation.get("track_id", -1)), None
        if not pixels:
            return
        if "track_id" in operation and track_id > 0:
            path = f"/api/tracks/{track_id}/frames/{frame}/lineage?since={operation['base_version']}"
            holder_id = client.scene.api.get(path).raise_for_status().json()["track_id"]
        if holder_id is None:
            gestures.submit_new_track(client, self.state.class_ids[0], frame, pixels)
        else:
            replaced_pixels = self.state.shapes.get((holder_id, frame), {}).get("stored_pixels", 0)
            gestures.submit_mask(client, (holder_id, frame), pixels, replaced_pixels, keep_covered=False)
        key = client.waiting[0].key
        self.deliver_entry(client)
        assert key in self.state.edit_keys, f"the card of {cards[0].key} cannot be recovered"
        self.outcomes["recovered"] += 1

    def hand_in_track(self, client):
        self.synchronize(client)
        track = self.choose_track()
        if track and track["state"] != "approved" and client.is_online and client.is_member:
            self.send_request("hand_in", client.scene, "PUT", f"/tracks/{track['id']}/state", {"state": "in_review"})

    # Reviewer, lead and worker

    def choose_track(self):
        return self.rng.choice(list(self.state.tracks.values()) or [None])

    def send_request(self, action, person, method, path, body=None, *, may_conflict=False, permitted_pixels=None):
        """Send a request that must remove no visible manual pixel, and return whether it succeeded."""
        before, response = self.state, person.api.request(method, f"/api{path}", json=body)
        self.state = read_state(self.lead)
        print(action, path, body, response.status_code, response.text, self.state.revision)
        assert response.is_success or (may_conflict and response.status_code == 409), response.text
        # An approval freezes the visible pixels, and so discards the covered ones.
        layers = ("pixels",) if action == "approve_track" else ("pixels", "stored_pixels")
        invariants.assert_manual_pixels_kept(before, self.state, action, permitted_pixels or {}, layers)
        self.outcomes[action] += response.is_success
        return response.is_success

    def review_track(self, client):
        if not (track := self.choose_track()):
            return
        path = f"/tracks/{track['id']}/state"
        if self.rng.random() < 0.4:
            comment = {"frame": FRAMES.start, "x": 1, "y": 1, "text": "The outline is too wide"}
            self.send_request("send_back", self.reviewer, "PUT", path, {"state": "sent_back", "comment": comment})
            return
        body = {"state": "approved", "revision": self.state.revision}
        is_approved = self.send_request("approve_track", self.reviewer, "PUT", path, body, may_conflict=True)
        if is_approved and track["state"] != "approved" and self.rng.random() < 0.4:
            body = {"state": "in_review", "undo": True}
            self.send_request("undo_approval", self.reviewer, "PUT", path, body)

    def restore_deletion(self, client):
        edits = self.reviewer.get("/edits?deletions_only=true")[: -self.setup_edit_count]
        if edits := [edit for edit in edits if edit["deletion"] == "deleted"]:
            edit = self.rng.choice(edits)
            # Restoring a merge divides the joined masks again. The reviewer sees the current state.
            permitted_pixels = invariants.get_manual_pixels(self.state)
            path = f"/edits/{edit['id']}/restore"
            self.send_request("restore", self.reviewer, "POST", path, permitted_pixels=permitted_pixels)

    def generate_masks(self, client):
        before = self.state
        for (track_id, frame), shape in before.shapes.items():
            if shape["origin"] is None or (
                not shape["approved"] and shape["origin"] != "manual" and self.rng.random() < 0.2
            ):
                self.lead.generate(before.tracks[track_id]["number"], {frame: block(*shape["box"])})
        self.state = read_state(self.lead)
        invariants.assert_manual_pixels_kept(before, self.state, "generate", {})

    def assign_track(self, client):
        if client.is_member and (track := self.choose_track()):
            body = {"user_id": client.scene.user_id}
            self.send_request("assign", self.lead, "PUT", f"/tracks/{track['id']}/assignee", body)

    def remove_class(self, client):
        states = {track_id: track["state"] for track_id, track in self.state.tracks.items()}
        body = {"name": f"class{self.state.revision}"}
        self.send_request("add_class", self.lead, "POST", f"/projects/{self.lead.project_id}/classes", body)
        removed_id, target_id = self.rng.sample(self.state.class_ids, 2)
        self.send_request("remove_class", self.lead, "DELETE", f"/classes/{removed_id}?into={target_id}")
        assert {track_id: track["state"] for track_id, track in self.state.tracks.items()} == states

    def toggle_membership(self, client):
        """Remove `client` from the project, or readmit the client who was removed before."""
        if removed := next((other for other in self.clients if not other.is_member), None):
            sign_in(self.lead.store, removed.name, {self.lead.project_id: "annotator"})
            removed.is_member = True
        else:
            path = f"/projects/{self.lead.project_id}/members/{client.scene.user_id}"
            self.send_request("remove_member", self.lead, "DELETE", path)
            client.is_member = False


def summarize_operations(body):
    return [{name: value for name, value in operation.items() if "rle" not in name} for operation in body["operations"]]
