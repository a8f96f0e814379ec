"""Fixtures for a synthetic scene and the members of its project."""

from copy import copy

import pytest

from harness.synthetic_scene import SyntheticScene


@pytest.fixture
def scene(app_context, client, tmp_path):
    return SyntheticScene(app_context, client, tmp_path)


@pytest.fixture
def member(scene, client_factory):
    """Return a factory: `member(name, role)` is a copy of `scene` whose client is signed in as that new member."""

    def create_member(name, role):
        member_scene = copy(scene)
        member_scene.api = client_factory(name, {scene.project_id: role})
        member_scene.user_id = member_scene.api.get("/api/auth/status").json()["account"]["id"]
        return member_scene

    return create_member
