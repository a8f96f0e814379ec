import type { ShapePatch } from "../../../shared/annotations/patches";

/** A revertible action: an edit, the undo of an edit, or a request such as posting a comment. */
export interface UndoStep {
  key: string;
  label: string;
  frame: number;
  trackId: number | null;
  /** The patches that revert this step. */
  undoPatches: readonly ShapePatch[];
  /** The patches that apply this step again after it has been reverted. */
  redoPatches: readonly ShapePatch[];
  /** Reverts an action that is not in the edit log. It needs the server, and the step cannot be redone. */
  undoRequest?: () => Promise<unknown>;
}

const MAX_STEP_COUNT = 500;

/** Stores the steps that can be undone and redone, and calls `onChange` after each change. */
export class UndoStack {
  private undoSteps: UndoStep[] = [];
  private redoSteps: UndoStep[] = [];

  constructor(private readonly onChange: () => void) {}

  get nextUndoStep(): UndoStep | undefined {
    return this.undoSteps.at(-1);
  }

  get nextRedoStep(): UndoStep | undefined {
    return this.redoSteps.at(-1);
  }

  /** Appends `step`, and discards the steps that could be redone. */
  pushStep(step: UndoStep): void {
    this.setSteps([...this.undoSteps, step].slice(-MAX_STEP_COUNT), []);
  }

  removeStep(key: string): void {
    const hasOtherKey = (step: UndoStep) => step.key !== key;
    this.setSteps(this.undoSteps.filter(hasOtherKey), this.redoSteps.filter(hasOtherKey));
  }

  /** Removes `nextUndoStep`, and makes `inverseStep`, which reverted it, the next step to redo. */
  recordUndo(inverseStep: UndoStep): void {
    this.setSteps(this.undoSteps.slice(0, -1), [...this.redoSteps, inverseStep]);
  }

  /** Removes `nextRedoStep`, and makes `inverseStep`, which reverted it, the next step to undo. */
  recordRedo(inverseStep: UndoStep): void {
    this.setSteps([...this.undoSteps, inverseStep], this.redoSteps.slice(0, -1));
  }

  private setSteps(undoSteps: UndoStep[], redoSteps: UndoStep[]): void {
    [this.undoSteps, this.redoSteps] = [undoSteps, redoSteps];
    this.onChange();
  }
}
