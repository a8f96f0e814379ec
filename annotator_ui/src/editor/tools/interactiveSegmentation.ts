import type { SegmentationPrompt } from "../../shared/annotations/prompts";
import { EMPTY_MASK, type Mask, type Point } from "../../shared/masks/mask";
import {
  containsPoint,
  createRectFromPoints,
  createRectFromSize,
  getDistance,
  intersectRects,
  isEmpty,
} from "../../shared/masks/rect";
import {
  DRAG_THRESHOLD,
  type EditTarget,
  type PointerInput,
  type Tool,
  type ToolContext,
  type ToolPreview,
} from "../model/state/tool";

/** One click or box prompt, and the resulting mask, which is null until the model responds. */
interface PromptStep {
  prompt: SegmentationPrompt;
  mask: Mask | null;
}

/**
 * An unfinished gesture. If `startsEmpty` is true, its steps start from an empty mask instead of the
 * target's.
 */
type PromptingState = {
  name: "prompting";
  target: EditTarget;
  startsEmpty: boolean;
  steps: PromptStep[];
  pendingStep: PromptStep | null;
};
type SegmentationToolState = { name: "idle" } | PromptingState;

/** The time for which the pointer must be still before a preview of a click is requested. */
export const HOVER_DELAY_MILLISECONDS = 90;

/** Refines the target's mask with positive clicks, negative clicks and box prompts. */
export class InteractiveSegmentationTool implements Tool {
  private state: SegmentationToolState = { name: "idle" };
  private pressedPointer: PointerInput | null = null;
  private position: Point | null = null;
  private suggestion: Mask | null = null;
  private hoverTimer: ReturnType<typeof setTimeout> | undefined;
  private isSuggestionPending = false;

  constructor(private readonly context: ToolContext) {}

  get isBusy(): boolean {
    return this.state.name === "prompting";
  }

  onPointerDown(pointer: PointerInput): void {
    this.onPointerLeave();
    if (this.context.canEdit()) this.pressedPointer = pointer;
  }

  onPointerMove({ position }: PointerInput): void {
    this.position = position;
    clearTimeout(this.hoverTimer);
    if (!this.pressedPointer)
      this.hoverTimer = setTimeout(() => void this.requestSuggestion(), HOVER_DELAY_MILLISECONDS);
  }

  onPointerUp({ position, screenPosition }: PointerInput): void {
    const { pressedPointer } = this;
    this.pressedPointer = null;
    if (!pressedPointer) return;
    const frameRect = createRectFromSize(this.context.frameSize);
    const box = intersectRects(createRectFromPoints(pressedPointer.position, position), frameRect);
    if (
      !pressedPointer.isRightButton &&
      getDistance(screenPosition, pressedPointer.screenPosition) >= 2 * DRAG_THRESHOLD &&
      !isEmpty(box)
    ) {
      this.addStep({ clicks: [], box });
    } else if (containsPoint(frameRect, pressedPointer.position)) {
      this.addStep({
        clicks: [
          { ...pressedPointer.position, positive: !pressedPointer.isRightButton && !pressedPointer.altKey },
        ],
        box: null,
      });
    }
  }

  onPointerLeave(): void {
    clearTimeout(this.hoverTimer);
    this.position = this.suggestion = null;
  }

  restartFromEmptyMask(): void {
    this.cancelGesture();
    if (this.context.canEdit()) this.state = this.createGesture(true);
  }

  undoLastPoint(): void {
    const { state } = this;
    if (state.name !== "prompting") return;
    const removedStep = state.steps.pop();
    if (state.steps.length === 0 && !(state.startsEmpty && removedStep)) this.cancelGesture();
  }

  /** Saves the gesture immediately. The outbox requests the masks of the steps that have none yet. */
  finishGesture(): void {
    const { state } = this;
    this.cancelGesture();
    if (state.name !== "prompting" || state.steps.length === 0) return;
    const { target, startsEmpty, steps } = state;
    const mask = getLatestMask(state);
    const prompts = steps.filter((step) => !step.mask).map(({ prompt }) => prompt);
    const canAddPixels = prompts.some(({ box, clicks }) => box ?? clicks[0].positive);
    if (mask.area > 0 || canAddPixels || (!startsEmpty && target.mask.area > 0))
      this.context.saveMask(target, "Smart clicks", mask, { prompts, isReplacement: startsEmpty });
  }

  cancelGesture(): void {
    this.onPointerLeave();
    this.pressedPointer = null;
    this.state = { name: "idle" };
  }

  getPreview(): ToolPreview {
    const { state, pressedPointer, position } = this;
    const steps = state.name === "prompting" ? state.steps : [];
    const lastBox = steps.findLast(({ prompt }) => prompt.box)?.prompt.box;
    return {
      cursor: steps.some(({ mask }) => !mask) ? "progress" : "crosshair",
      draftMask: state.name === "prompting" ? getLatestMask(state) : undefined,
      suggestedMask: this.suggestion ?? undefined,
      clicks: steps.flatMap(({ prompt }) => prompt.clicks),
      box:
        pressedPointer && position
          ? createRectFromPoints(pressedPointer.position, position)
          : (lastBox ?? undefined),
    };
  }

  private createGesture(startsEmpty: boolean): PromptingState {
    return { name: "prompting", target: this.context.getTarget(), startsEmpty, steps: [], pendingStep: null };
  }

  private get gesture(): PromptingState {
    return this.state.name === "prompting" ? this.state : this.createGesture(false);
  }

  private addStep(prompt: SegmentationPrompt): void {
    const { gesture } = this;
    gesture.steps.push({ prompt, mask: null });
    this.state = gesture;
    void this.requestMasks(gesture);
  }

  /** Requests the steps' masks sequentially, because each step refines the previous step's mask. */
  private async requestMasks(gesture: PromptingState): Promise<void> {
    const step = gesture.steps.find(({ mask }) => !mask);
    if (!step || gesture.pendingStep || this.state !== gesture) return;
    gesture.pendingStep = step;
    step.mask = await this.context.segmentMask(gesture.target, getLatestMask(gesture), step.prompt);
    gesture.pendingStep = null;
    if (!step.mask && this.state === gesture) {
      gesture.steps = gesture.steps.filter((otherStep) => otherStep !== step);
      if (gesture.steps.length === 0 && !gesture.startsEmpty) this.cancelGesture();
    }
    this.context.requestRedraw();
    return this.requestMasks(gesture);
  }

  /**
   * Requests a preview for the pointer position. At most one request is in flight, so previews never queue
   * before a click.
   */
  private async requestSuggestion(): Promise<void> {
    const { position, gesture } = this;
    if (this.isSuggestionPending || gesture.pendingStep || this.pressedPointer || !position) return;
    if (!containsPoint(createRectFromSize(this.context.frameSize), position)) return;
    this.isSuggestionPending = true;
    const prompt = { clicks: [{ ...position, positive: true }], box: null };
    const mask = await this.context.segmentMask(gesture.target, getLatestMask(gesture), prompt);
    this.isSuggestionPending = false;
    if (this.position !== position) return mask ? this.requestSuggestion() : undefined;
    this.suggestion = mask;
    this.context.requestRedraw();
  }
}

function getLatestMask({ steps, startsEmpty, target }: PromptingState): Mask {
  return steps.findLast((step) => step.mask)?.mask ?? (startsEmpty ? EMPTY_MASK : target.mask);
}
