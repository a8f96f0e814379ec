export type Rgb = readonly [number, number, number];

// prettier-ignore
const PALETTE: readonly Rgb[] = [
  [255, 105, 180], [56, 189, 248], [250, 204, 21], [74, 222, 128], [251, 113, 96], [177, 140, 255],
  [45, 226, 207], [255, 159, 64], [120, 150, 255], [190, 242, 70], [240, 130, 250],
];
const GRAY: Rgb = [185, 190, 202];
export const WHITE: Rgb = [255, 255, 255];

/** Returns the color of `trackId`. The ignore region and tracks with a temporary id are gray. */
export const getTrackColor = (trackId: number): Rgb =>
  trackId > 0 ? PALETTE[trackId % PALETTE.length] : GRAY;

export const formatCssColor = (color: Rgb) => `rgb(${color.join(" ")})`;

export const PREVIOUS_MASK_COLOR: Rgb = [255, 170, 60];
