import type { Point, Rect, Size } from "../../../shared/masks/mask";
import {
  containsPoint,
  createRectFromSize,
  intersectRects,
  isEmpty,
  unionRects,
} from "../../../shared/masks/rect";
import {
  fitViewport,
  mapRectToScreen,
  type Viewport,
  zoomViewport,
} from "../../../shared/rendering/viewport";
import type { EditorCore } from "../state/editorCore";

const OBJECT_SCREEN_FRACTION = 0.68;
// Above this zoom factor, a small object is too pixelated to recognize.
const MAX_OBJECT_ZOOM = 8;

type CameraHost = Pick<EditorCore, "sequence" | "state" | "setState" | "selectedShape">;

/**
 * Controls zoom and pan. After `fitObject`, it keeps the selected object in view until the user pans or
 * zooms.
 */
export class Camera {
  private screenSize: Size = { width: 1, height: 1 };
  private fitMode: "frame" | "object" | null = "frame";
  private needsRefit = false;

  constructor(private readonly editor: CameraHost) {}

  setScreenSize(screenSize: Size): void {
    this.screenSize = screenSize;
    if (this.fitMode === "frame") this.fitFrame();
    if (this.fitMode === "object") this.fitObject();
  }

  fitFrame(): void {
    this.fitMode = "frame";
    this.editor.setState({ viewport: this.computeViewport(createRectFromSize(this.editor.sequence), 0.985) });
  }

  /** Zooms to the selected object. If the frame is still loading, the zoom is applied when it has loaded. */
  fitObject(): void {
    this.fitMode = "object";
    this.needsRefit = true;
    this.keepSelectionInView();
  }

  fitRect(rect: Rect): void {
    this.setManualViewport(this.computeViewport(rect, OBJECT_SCREEN_FRACTION, MAX_OBJECT_ZOOM));
  }

  toggleFit(): void {
    if (this.fitMode !== "object" && this.selectionBounds) this.fitObject();
    else this.fitFrame();
  }

  keepSelectionInView(): void {
    const { selectionBounds } = this;
    if (this.fitMode !== "object" || !selectionBounds) return;
    const { x0, y0, x1, y1 } = mapRectToScreen(this.editor.state.viewport, selectionBounds);
    const screenRect = createRectFromSize(this.screenSize);
    if (
      !this.needsRefit &&
      containsPoint(screenRect, { x: x0, y: y0 }) &&
      containsPoint(screenRect, { x: x1, y: y1 })
    )
      return;
    this.needsRefit = false;
    this.editor.setState({
      viewport: this.computeViewport(selectionBounds, OBJECT_SCREEN_FRACTION, MAX_OBJECT_ZOOM),
    });
  }

  panBy(dx: number, dy: number): void {
    const { viewport } = this.editor.state;
    this.setManualViewport({ ...viewport, x: viewport.x + dx, y: viewport.y + dy });
  }

  zoomBy(
    factor: number,
    anchor: Point = { x: this.screenSize.width / 2, y: this.screenSize.height / 2 },
  ): void {
    this.setManualViewport(zoomViewport(this.editor.state.viewport, anchor, factor));
  }

  private computeViewport(rect: Rect, screenFraction: number, maxZoom?: number): Viewport {
    return fitViewport(rect, this.screenSize, screenFraction, maxZoom, this.editor.sequence.pixel_aspect);
  }

  private setManualViewport(viewport: Viewport): void {
    this.fitMode = null;
    this.editor.setState({ viewport });
  }

  private get selectionBounds(): Rect | null {
    const { box, mask } = this.editor.selectedShape ?? {};
    const rects = [box, mask?.bounds].filter((rect) => !!rect);
    const bounds =
      rects.length > 0 && intersectRects(rects.reduce(unionRects), createRectFromSize(this.editor.sequence));
    return bounds && !isEmpty(bounds) ? bounds : null;
  }
}
