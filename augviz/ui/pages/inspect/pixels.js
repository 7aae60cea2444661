const GAINS = [16, 8, 4, 2, 1];

/** Return a canvas's pixels, stretched to `size` if that is given. */
export function pixelsOf(canvas, size = canvas) {
  const { width, height } = size;
  const context = new OffscreenCanvas(width, height).getContext("2d", { willReadFrequently: true });
  context.drawImage(canvas, 0, 0, width, height);
  return context.getImageData(0, 0, width, height);
}

/** Return each channel's absolute difference, brightened by `gain` if it is too faint to see. */
export function difference(before, after) {
  const gaps = after.data.map((level, at) => Math.abs(level - before.data[at]));
  const most = gaps.reduce((a, b) => Math.max(a, b));
  const gain = GAINS.find((each) => each * most <= 255);
  const levels = gaps.map((gap, at) => (at % 4 === 3 ? 255 : gap * gain));
  return { image: new ImageData(levels, after.width), most, gain };
}

/** Return the fraction of pixels at each of a channel's 256 levels. */
export function histogram({ data }, channel) {
  const shares = Array(256).fill(0);
  for (let at = channel; at < data.length; at += 4) shares[data[at]] += 4 / data.length;
  return shares;
}

/**
 * Return the flow at a pixel as text. The server sends the flow's two components as pictures of
 * 24-bit numbers, one above the other.
 */
export function vectorAt({ data, width, height }, x, y) {
  const numbers = [y, y + height / 2].map((line) => {
    const at = 4 * (line * width + x);
    return (data[at] << 16) | (data[at + 1] << 8) | data[at + 2];
  });
  return numbers[0]
    ? numbers.map((steps) => ((steps - 2 ** 23) / 256).toFixed(2)).join(", ")
    : "no flow";
}
