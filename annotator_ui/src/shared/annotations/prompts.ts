import type { Point, Rect } from "../masks/mask";

export interface ClickPrompt extends Point {
  positive: boolean;
}

export interface SegmentationPrompt {
  clicks: readonly ClickPrompt[];
  box: Rect | null;
}
