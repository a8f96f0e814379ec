"""Authentication, and unsaved edits after a session ends."""

from playwright.sync_api import expect
from sqlalchemy import select, update

from harness.accounts import PASSWORD
from harness.browser.editor_driver import EditorDriver, fill_fields, find_button, get_rectangle_corners
from harness.polling import wait_until
from harness.synthetic_scene import make_box_mask
from harness.threaded_server import run_threaded_server
from maskloop_server.accounts.account_tokens import create_owner_link
from maskloop_server.db.base import get_utc_now
from maskloop_server.db.models.accounts import Credential, User

CORRECTION_BOX = (20, 30, 60, 70)


def sign_in_as(page, name, password=PASSWORD):
    fill_fields(page, {"Name": name, "Password": password})
    find_button(page, "Sign in").click()


def click_account_menu_item(page, item):
    page.get_by_role("button", name="Account:").click()
    page.get_by_role("menuitem", name=item).click()


def list_mask_authors(scene, track_number, frame):
    return [
        entry["author"] for entry in scene.get_track_json(track_number, f"frames/{frame}/history") if entry["author"]
    ]


def test_first_lead_creates_a_project_and_invites_an_annotator(create_profile, tmp_path):
    with run_threaded_server(tmp_path) as (app_context, url):
        lead_page, annotator_page = create_profile().new_page(), create_profile().new_page()
        lead_page.goto(url)
        expect(lead_page.get_by_role("heading")).to_have_text("Nobody has an account yet")
        with app_context.begin_transaction() as session:
            first_link = url + create_owner_link(session)
        lead_page.goto(first_link)
        fill_fields(lead_page, {"Name": "lead", "Password": "short"})
        find_button(lead_page, "Make my account").click()
        expect(lead_page.get_by_role("alert")).to_contain_text("A password needs 8")
        fill_fields(lead_page, {"Password": PASSWORD})
        find_button(lead_page, "Make my account").click()
        find_button(lead_page, "New project").click()
        fill_fields(lead_page, {"Name": "Streets"})
        find_button(lead_page, "Make the project").click()
        lead_page.get_by_role("link", name="People").click()
        find_button(lead_page, "Invite").click()
        find_button(lead_page, "Make a link").click()
        invitation_link = lead_page.get_by_label("Invitation link").input_value()
        find_button(lead_page, "Close").click()

        annotator_page.goto(first_link)
        expect(annotator_page.get_by_role("heading")).to_have_text("This link does not work")
        annotator_page.goto(invitation_link)
        expect(annotator_page.get_by_role("heading")).to_have_text("Join Streets")
        fill_fields(annotator_page, {"Name": "annotator-1", "Password": PASSWORD})
        find_button(annotator_page, "Make my account").click()
        tabs = annotator_page.get_by_role("navigation", name="Project").get_by_role("link")
        expect(tabs).to_have_text(["My work", "Sequences"])
        annotator_page.goto(lead_page.url)
        expect(annotator_page.get_by_role("link", name="My work")).to_have_attribute("aria-current", "page")

        lead_page.reload()
        with lead_page.expect_response("**/members/*"):
            lead_page.get_by_label("Role of annotator-1").select_option("Reviewer")
        annotator_page.reload()
        expect(tabs).to_contain_text(["Audit"])


def test_passwords_are_reset_and_changed_and_tokens_revoked(scene, create_signed_in_profile):
    lead_page = create_signed_in_profile().new_page()
    annotator_page = create_signed_in_profile("forgetful", "annotator").new_page()
    lead_page.goto(f"{scene.api.base_url}/projects/{scene.project_id}/people")
    find_button(lead_page, "Actions for forgetful").click()
    lead_page.get_by_role("menuitem", name="Reset password").click()
    annotator_page.goto(lead_page.get_by_label("Reset link").input_value())
    fill_fields(annotator_page, {"Password": "second password"})
    find_button(annotator_page, "Set my password").click()

    click_account_menu_item(annotator_page, "Change password")
    fill_fields(annotator_page, {"Current password": "second password", "New password": "third password"})
    find_button(annotator_page, "Change password").click()
    expect(annotator_page.get_by_text("Your password has been changed")).to_be_visible()
    click_account_menu_item(annotator_page, "Sign out")
    sign_in_as(annotator_page, "forgetful", "second password")
    expect(annotator_page.get_by_role("alert")).to_have_text("The name or the password is wrong")
    sign_in_as(annotator_page, "forgetful", "third password")

    click_account_menu_item(annotator_page, "API tokens")
    fill_fields(annotator_page, {"What it is for": "script"})
    find_button(annotator_page, "Make a token").click()
    auth_headers = {"Authorization": f"Bearer {annotator_page.get_by_label('New token').input_value()}"}
    assert scene.api.get("/api/auth/status", headers=auth_headers).json()["account"]["name"] == "forgetful"
    find_button(annotator_page, "Revoke").click()
    expect(annotator_page.get_by_label("New token")).to_be_hidden()
    assert scene.api.get("/api/projects", headers=auth_headers).status_code == 401


def test_session_expiry_during_a_polygon_loses_no_edit(scene, open_editor, create_signed_in_profile):
    editor = open_editor(track=1, profile=create_signed_in_profile("sleeper", "annotator"))
    page, sign_in_dialog = editor.page, editor.page.get_by_role("dialog", name="Sign in again")

    def expire_session():
        with scene.app_context.begin_transaction() as session:
            user_id = select(User.id).filter_by(name="sleeper").scalar_subquery()
            session.execute(update(Credential).filter_by(user_id=user_id).values(expires_at=get_utc_now()))

    def sign_in_again():
        fill_fields(sign_in_dialog, {"Password": PASSWORD})
        find_button(sign_in_dialog, "Sign in").click()
        expect(sign_in_dialog).to_be_hidden()

    # The page detects the expiry between two vertices.
    editor.press_keys("n")
    editor.click_points(*get_rectangle_corners(*CORRECTION_BOX)[:2])
    expire_session()
    page.evaluate("dispatchEvent(new Event('focus'))")
    sign_in_again()
    editor.click_points(*get_rectangle_corners(*CORRECTION_BOX)[2:])
    editor.press_keys("n")
    editor.wait_until_saved()
    assert (scene.get_mask(1, 1), list_mask_authors(scene, 1, 1)) == (make_box_mask(*CORRECTION_BOX), ["sleeper"])

    # The page detects the expiry only when it sends the finished polygon.
    editor.press_keys("Shift+N", "n")
    editor.click_points(*get_rectangle_corners(170, 60, 190, 90))
    # `times=1` would release the request while the handler is still running.
    editor.intercept_requests("**/edits", lambda route: (expire_session(), route.continue_()))
    editor.press_keys("n")
    expect(sign_in_dialog).to_be_visible()
    page.unroute("**/edits")
    assert list(scene.get_tracks()) == [1, 7, 10]
    sign_in_again()
    editor.wait_until_saved()
    assert list(scene.get_tracks()) == [1, 7, 11, 10]
    assert (scene.get_mask(11, 1), list_mask_authors(scene, 11, 1)) == (make_box_mask(170, 60, 190, 90), ["sleeper"])


def test_unsent_edits_in_a_shared_profile_are_sent_only_by_their_author(scene, open_editor, create_signed_in_profile):
    create_signed_in_profile("annotator-2", "annotator")
    shared_profile = create_signed_in_profile("annotator-1", "annotator")
    shared_profile.route("**/edits", lambda route: route.abort())
    stale_editor = open_editor(track=1, profile=shared_profile)
    editor_url = stale_editor.page.url
    stale_editor.draw_polygon(*CORRECTION_BOX)
    expect(stale_editor.save_state).to_have_text("Offline: 1 edit waiting")

    page = shared_profile.new_page()
    page.goto(editor_url)
    expect(EditorDriver(page).save_state).to_have_text("Offline: 1 edit waiting")
    click_account_menu_item(page, "Sign out")
    find_button(page.get_by_role("dialog", name="1 edit not saved yet"), "Sign out").click()
    expect(stale_editor.page.get_by_role("dialog", name="Sign in again")).to_be_visible()
    sign_in_as(page, "annotator-2")
    expect(find_button(page, "Account: annotator-2")).to_be_visible()
    shared_profile.unroute("**/edits")
    page.goto(editor_url)
    second_editor = EditorDriver(page).wait_for_frame(1)
    second_editor.press_keys("f")
    second_editor.wait_for_frame(2).draw_polygon(*CORRECTION_BOX)
    second_editor.wait_until_saved()
    assert (list_mask_authors(scene, 1, 1), list_mask_authors(scene, 1, 2)) == ([], ["annotator-2"])

    stale_editor.page.close()
    click_account_menu_item(page, "Sign out")
    sign_in_as(page, "annotator-1")
    wait_until(lambda: list_mask_authors(scene, 1, 1) == ["annotator-1"])


def test_stale_tab_does_not_save_as_another_user(scene, open_editor, create_signed_in_profile):
    other_cookies = create_signed_in_profile("annotator-2", "annotator").cookies()
    editor = open_editor(track=1, profile=create_signed_in_profile("annotator-1", "annotator"))
    editor.page.context.add_cookies(other_cookies)
    editor.draw_polygon(*CORRECTION_BOX)
    expect(editor.page.get_by_role("dialog", name="Sign in again")).to_be_visible()
    assert list_mask_authors(scene, 1, 1) == []
