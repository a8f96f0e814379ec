"""A driver that operates the editor with real pointer and key events. Points are in frame pixels."""

from contextlib import contextmanager

from playwright.sync_api import expect

NEXT_PAINT_SCRIPT = "new Promise((resolve) => requestAnimationFrame(() => requestAnimationFrame(resolve)))"


def get_rectangle_corners(x0, y0, x1, y1):
    return (x0, y0), (x1, y0), (x1, y1), (x0, y1)


def find_button(container, name):
    return container.get_by_role("button", name=name, exact=True)


def fill_fields(container, fields):
    for label, text in fields.items():
        container.get_by_label(label, exact=True).fill(text)


class EditorDriver:
    def __init__(self, page):
        self.page = page
        self.stage = page.get_by_role("application")
        self.save_state = page.get_by_role("status", name="Save state")
        self.selected_object_panel = page.get_by_role("region", name="Selected object")
        self.object_list = page.get_by_role("list", name="Objects in this frame")
        self.draft_alert = page.get_by_role("alert", name="Unsaved drawing")
        self.rejected_edit_alert = page.get_by_role("alert", name="Edit that was not made")

    def wait_for_frame(self, frame):
        expect(self.stage).to_have_attribute("data-frame", str(frame))
        return self

    def wait_until_saved(self):
        self.page.evaluate(NEXT_PAINT_SCRIPT)
        expect(self.save_state).to_have_text("Saved")

    def find_button(self, name):
        return find_button(self.page, name)

    def intercept_requests(self, pattern, handler, times=None):
        """Call `page.route`, and wait until the route is active, since a busy page can bypass a new route."""
        self.page.route(pattern, handler, times=times)
        self.page.route("**/intercepted", lambda route: route.fulfill(status=204))
        self.page.evaluate("async () => { while ((await fetch('/intercepted')).status !== 204); }")

    @contextmanager
    def simulate_disconnection(self):
        """Block edit requests and the event stream, so that the editor neither saves nor receives changes."""
        patterns = "**/edits", "**/events?*"
        for pattern in patterns:
            self.intercept_requests(pattern, lambda route: route.abort())
        self.page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")  # This reopens the event stream.
        yield
        for pattern in patterns:
            self.page.unroute(pattern)

    def press_keys(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)

    def go_to_frame(self, frame):
        field = self.page.get_by_label("Frame number")
        field.select_text()
        field.press_sequentially(str(frame))
        self.press_keys("Enter")
        self.wait_for_frame(frame)

    def get_viewport(self):
        """Return the zoom factor and the offset (left, top) of the frame on the stage, in CSS pixels."""
        self.page.evaluate(NEXT_PAINT_SCRIPT)
        return tuple(map(float, self.stage.get_attribute("data-view").split()))

    def to_screen_points(self, *points):
        (zoom, left, top), stage = self.get_viewport(), self.stage.bounding_box()
        return [(stage["x"] + left + x * zoom, stage["y"] + top + y * zoom) for x, y in points]

    @contextmanager
    def hold_keys(self, *keys):
        for key in keys:
            self.page.keyboard.down(key)
        yield
        for key in keys:
            self.page.keyboard.up(key)

    def hover_points(self, *points):
        for point in self.to_screen_points(*points):
            self.page.mouse.move(*point)

    def click_points(self, *points, button="left"):
        for point in self.to_screen_points(*points):
            self.page.mouse.click(*point, button=button)

    def drag_pointer(self, *points, button="left"):
        start, *remaining_points = self.to_screen_points(*points)
        self.page.mouse.move(*start)
        self.page.mouse.down(button=button)
        for point in remaining_points:
            self.page.mouse.move(*point)
        self.page.mouse.up(button=button)

    def draw_polygon(self, *rectangle, key="n"):
        self.press_keys(key)
        self.click_points(*get_rectangle_corners(*rectangle))
        self.press_keys("n")

    def get_canvas_pixel(self, x, y, layer=1):
        """Return the RGBA values at the frame point (`x`, `y`) of the image (`layer` 0) or mask (`layer` 1) canvas."""
        zoom, left, top = self.get_viewport()
        script = "(canvas, [x, y]) => [...canvas.getContext('2d').getImageData(x * devicePixelRatio, y * devicePixelRatio, 1, 1).data]"  # noqa: E501
        return self.stage.locator("canvas").nth(layer).evaluate(script, [left + x * zoom, top + y * zoom])

    def has_mask_at(self, x, y):
        return self.get_canvas_pixel(x, y)[3] > 0
