"""Tests of sign-in, rate limiting, invitations, password resets and API tokens."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from sqlalchemy import select, update

from harness.accounts import PASSWORD
from maskloop_server.accounts.account_tokens import create_owner_link
from maskloop_server.db.base import get_utc_now
from maskloop_server.db.models.accounts import AccountToken, Credential, LoginAttempt, User


def get_link_secret(response):
    return response.raise_for_status().json()["path"].partition("#")[2]


def redeem_link(client, secret, name=None, password=PASSWORD):
    return client.post("/api/auth/join", json={"secret": secret, "name": name, "password": password})


def sign_in(client, name, password=PASSWORD, **options):
    return client.post("/api/auth/sign-in", json={"name": name, "password": password}, **options)


def get_account(client):
    return client.get("/api/auth/status").json()["account"]


def create_project(client, name="p"):
    return client.post("/api/projects", json={"name": name}).raise_for_status().json()["id"]


def backdate_column(app_context, column, age):
    with app_context.begin_transaction() as session:
        session.execute(update(column.class_).values({column: get_utc_now() - age}))


def test_the_owner_link_creates_exactly_one_owner(app_context, client_factory):
    with app_context.begin_transaction() as session:
        session.execute(update(User).values(is_owner=False))
        replaced_secret, secret = (create_owner_link(session).partition("#")[2] for _ in range(2))
    assert redeem_link(client_factory(), replaced_secret, "late").status_code == 404
    assert redeem_link(client_factory(), secret, "first", "short").status_code == 400
    with ThreadPoolExecutor(3) as pool:
        responses = list(pool.map(lambda name: redeem_link(client_factory(), secret, name), ["a", "b", "c"]))
    assert sorted(response.status_code for response in responses) == [200, 404, 404]
    with app_context.begin_transaction() as session:
        assert create_owner_link(session) is None
        (owner,) = session.scalars(select(User).where(User.is_owner))
        assert owner.password_hash.startswith("$argon2id$")


def test_sign_in_sets_a_protected_cookie_and_sign_out_revokes_it(app_context, client_factory):
    browser = client_factory()
    assert sign_in(browser, "owner", "wrong").json() == sign_in(browser, "nobody").json()
    cookie = sign_in(browser, " OWNER ").headers["set-cookie"]
    assert "HttpOnly" in cookie and "SameSite=lax" in cookie and "Secure" not in cookie
    secret = browser.cookies["maskloop_session"]
    with app_context.begin_transaction() as session:
        assert secret not in session.scalars(select(Credential.digest)).all()
    browser.post("/api/auth/sign-out").raise_for_status()
    assert browser.get("/api/projects", headers={"cookie": f"maskloop_session={secret}"}).status_code == 401
    assert "Secure" in sign_in(client_factory(), "owner", headers={"origin": "https://localhost"}).headers["set-cookie"]


def test_a_session_expires(app_context, client):
    backdate_column(app_context, Credential.expires_at, timedelta(seconds=1))
    assert (client.get("/api/projects").status_code, get_account(client)) == (401, None)


def test_concurrent_failed_sign_ins_are_throttled(app_context, client_factory):
    client_factory("other", {})
    with ThreadPoolExecutor(7) as pool:
        statuses = list(
            pool.map(lambda index: sign_in(client_factory(), "owner", f"guess {index}").status_code, range(14))
        )
    assert statuses.count(401) <= 10 and set(statuses) == {401, 429}
    while sign_in(client_factory(), "owner", "guess").status_code == 401:
        pass
    assert sign_in(client_factory(), "owner").status_code == 429
    assert sign_in(client_factory(), "other").status_code == 200
    backdate_column(app_context, LoginAttempt.created_at, timedelta(minutes=11))
    assert sign_in(client_factory(), "owner").status_code == 200


def test_an_invitation_enforces_its_use_count_revocation_and_expiry(app_context, client, client_factory):
    project_id = create_project(client)
    invitations_url = f"/api/projects/{project_id}/invitations"
    secret = get_link_secret(client.post(invitations_url, json={"role": "reviewer", "uses": 2}))
    assert client_factory().post("/api/auth/link", json={"secret": secret}).json()["project"] == "p"
    assert redeem_link(client_factory(), secret, "Owner").status_code == 409
    assert redeem_link(client_factory(), secret, "new").json()["roles"] == {str(project_id): "reviewer"}
    assert redeem_link(client_factory("known", {}), secret, password=None).json()["roles"] == {
        str(project_id): "reviewer"
    }
    assert redeem_link(client_factory(), secret, "third").status_code == 404

    revoked, expired = (get_link_secret(client.post(invitations_url, json={"role": "annotator"})) for _ in range(2))
    client.delete(f"{invitations_url}/{client.get(invitations_url).json()[0]['id']}").raise_for_status()
    assert redeem_link(client_factory(), revoked, "third").status_code == 404
    backdate_column(app_context, AccountToken.expires_at, timedelta(seconds=1))
    assert redeem_link(client_factory(), expired, "third").status_code == 404


def test_a_removed_lead_cannot_redeem_their_own_invitation(client, client_factory):
    project_id = create_project(client)
    lead = client_factory("lead", {project_id: "lead"})
    secret = get_link_secret(lead.post(f"/api/projects/{project_id}/invitations", json={"role": "lead"}))
    client.delete(f"/api/projects/{project_id}/members/{get_account(lead)['id']}").raise_for_status()
    assert (lead.get(f"/api/projects/{project_id}").status_code, lead.get("/api/projects").json()) == (404, [])
    assert redeem_link(lead, secret, password=None).status_code == 404


def test_a_password_reset_revokes_sessions_and_tokens(client, client_factory):
    project_id = create_project(client)
    lead, student = client_factory("lead", {project_id: "lead"}), client_factory("student", {project_id: "annotator"})
    token = student.post("/api/auth/tokens", json={"label": "script"}).json()["secret"]
    secret = get_link_secret(lead.post(f"/api/projects/{project_id}/members/{get_account(student)['id']}/reset"))
    assert redeem_link(client_factory(), secret, password="a new password").json()["name"] == "student"
    assert redeem_link(client_factory(), secret, password="another password").status_code == 404
    assert get_account(student) is None
    assert client_factory().get("/api/projects", headers={"authorization": f"Bearer {token}"}).status_code == 401
    assert [
        sign_in(client_factory(), "student", password).status_code for password in (PASSWORD, "a new password")
    ] == [
        401,
        200,
    ]


def test_a_lead_cannot_escalate_privileges_with_a_password_reset(client, client_factory):
    own_project, other_project = create_project(client), create_project(client, "q")
    lead, student = client_factory("lead", {own_project: "lead"}), client_factory("student", {own_project: "annotator"})

    def request_reset(member_client):
        return lead.post(f"/api/projects/{own_project}/members/{get_account(member_client)['id']}/reset")

    earlier_secret = get_link_secret(request_reset(student))
    client_factory("student", {other_project: "annotator"})
    assert (request_reset(student).status_code, request_reset(client).status_code) == (403, 403)
    assert redeem_link(client_factory(), earlier_secret).status_code == 404


def test_a_token_works_until_it_is_revoked(client, client_factory):
    created_token = client.post("/api/auth/tokens", json={"label": "script"}).json()
    token_client = client_factory()
    token_client.headers["authorization"] = f"Bearer {created_token['secret']}"
    assert get_account(token_client)["name"] == "owner"
    assert token_client.post("/api/auth/tokens", json={"label": "another"}).status_code == 403
    assert [token.keys() for token in client.get("/api/auth/tokens").json()] == [{"id", "label", "created_at"}]
    assert client_factory("other", {}).delete(f"/api/auth/tokens/{created_token['id']}").status_code == 404
    client.delete(f"/api/auth/tokens/{created_token['id']}").raise_for_status()
    assert token_client.get("/api/projects").status_code == 401


def test_changing_a_password_ends_the_other_sessions(client, client_factory):
    other_session = client_factory("owner")
    change = {"password": "not it", "new_password": "a new password"}
    assert client.post("/api/auth/password", json=change).status_code == 400
    response = client.post("/api/auth/password", json=change | {"password": PASSWORD})
    assert get_account(other_session) is None
    assert client_factory().get("/api/projects", headers={"cookie": response.headers["set-cookie"]}).status_code == 200


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"origin": "http://other.example"}, 403),
        ({"origin": "http://localhost:9"}, 403),
        ({"origin": "null"}, 403),
        ({"host": "other.example"}, 400),
        ({"host": "["}, 400),
        ({"origin": "http://localhost"}, 201),
        ({"host": "[::1]:8000", "origin": "http://[::1]:8000"}, 201),
    ],
)
def test_cross_origin_requests_and_unknown_hosts_are_rejected(client, headers, status):
    assert client.post("/api/projects", json={"name": "p"}, headers=headers).status_code == status


def test_a_removed_member_cannot_rejoin_through_an_earlier_link(client, client_factory):
    project_id, other_project = create_project(client), create_project(client, "q")
    invitations_url = f"/api/projects/{project_id}/invitations"
    secret = get_link_secret(client.post(invitations_url, json={"role": "annotator", "uses": 30}))
    other_secret = get_link_secret(
        client.post(f"/api/projects/{other_project}/invitations", json={"role": "annotator"})
    )
    annotator = client_factory("annotator-1", {})
    user_id = redeem_link(annotator, secret, password=None).json()["id"]
    client.delete(f"/api/projects/{project_id}/members/{user_id}").raise_for_status()
    assert (
        redeem_link(annotator, secret, password=None).status_code
        == redeem_link(client_factory(), secret, "alias").status_code
        == 404
    )
    assert client.get(invitations_url).json() == []
    new_secret = get_link_secret(client.post(invitations_url, json={"role": "annotator"}))
    assert [
        redeem_link(annotator, link_secret, password=None).status_code for link_secret in (new_secret, other_secret)
    ] == [200, 200]


def test_a_demotion_revokes_own_links_and_links_to_a_higher_role(client, client_factory):
    project_id = create_project(client)
    invitations_url, lead = f"/api/projects/{project_id}/invitations", client_factory("lead", {project_id: "lead"})
    for creator, role in (client, "reviewer"), (client, "lead"), (lead, "annotator"):
        creator.post(invitations_url, json={"role": role}).raise_for_status()
    for role, expected_count in ("lead", 3), ("reviewer", 1), ("lead", 1):
        client.put(
            f"/api/projects/{project_id}/members/{get_account(lead)['id']}", json={"role": role}
        ).raise_for_status()
        assert len(client.get(invitations_url).json()) == expected_count
    assert client.get(invitations_url).json()[0]["role"] == "reviewer"


def test_an_invitation_whose_creator_is_not_a_lead_is_not_listed(client, client_factory):
    project_id = create_project(client)
    invitations_url = f"/api/projects/{project_id}/invitations"
    client_factory("lead", {project_id: "lead"}).post(invitations_url, json={"role": "annotator"}).raise_for_status()
    client_factory("lead", {project_id: "annotator"})  # This writes the role directly, so the token's row remains.
    assert client.get(invitations_url).json() == []
