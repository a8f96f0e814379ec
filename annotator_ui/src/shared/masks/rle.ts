import { type Mask, MaskBuilder, type Size } from "./mask";

/**
 * Decodes a COCO compressed run-length string, which covers a frame of `height` rows in column-major order.
 */
export function decodeRle(rle: string, height: number): Mask {
  const builder = new MaskBuilder();
  let [position, index, previousLength, secondPreviousLength] = [0, 0, 0, 0];
  for (let charIndex = 0; charIndex < rle.length; index++) {
    let [length, shift, chunk] = [0, 0, 32];
    while (chunk & 32) {
      chunk = rle.charCodeAt(charIndex++) - 48;
      length |= (chunk & 31) << shift;
      shift += 5;
    }
    if (chunk & 16) length |= -1 << shift;
    if (index > 2) length += secondPreviousLength;
    secondPreviousLength = previousLength;
    previousLength = length;
    const end = position + length;
    if (index % 2 === 1) {
      for (let x = Math.floor(position / height); x * height < end; x++) {
        builder.addRun(x, Math.max(position - x * height, 0), Math.min(end - x * height, height));
      }
    }
    position = end;
  }
  return builder.buildMask();
}

export function encodeRle(mask: Mask, size: Size): string {
  const lengths = getRunLengths(mask, size);
  let rle = "";
  lengths.forEach((length, index) => {
    let remainingBits = index > 2 ? length - lengths[index - 2] : length;
    for (let hasMoreChunks = true; hasMoreChunks;) {
      const chunk = remainingBits & 31;
      remainingBits >>= 5;
      hasMoreChunks = remainingBits !== (chunk & 16 ? -1 : 0);
      rle += String.fromCharCode(48 + chunk + (hasMoreChunks ? 32 : 0));
    }
  });
  return rle;
}

function getRunLengths({ runs }: Mask, { width, height }: Size): number[] {
  const lengths: number[] = [];
  let position = 0;
  for (let i = 0; i < runs.length; i += 3) {
    const start = runs[i] * height + runs[i + 1];
    const length = runs[i + 2] - runs[i + 1];
    if (start === position && i > 0) lengths[lengths.length - 1] += length;
    else lengths.push(start - position, length);
    position = start + length;
  }
  if (position < width * height) lengths.push(width * height - position);
  return lengths;
}
