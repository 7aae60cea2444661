/** Make an element. Strings among the children become text, never markup. */
export function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

/** Set text in place and only when it differs, since a new node restyles its surroundings. */
export function write(element, text) {
  if (!element.firstChild) element.append(text);
  else if (element.firstChild.data !== text) element.firstChild.data = text;
}

/** Copy tile `index` of a sheet onto a canvas, pixel for pixel. */
export function paint(canvas, sheet, index) {
  const { bitmap, width, height } = sheet;
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  const alpha = canvas.className === "av-tint";
  const context = canvas.getContext("2d", { alpha }); // an opaque one is cheaper to put on screen
  if (alpha) context.clearRect(0, 0, width, height);
  context.drawImage(bitmap, 0, index * height, width, height, 0, 0, width, height);
}

export function svg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

/** A share as a percentage, with as many places as a small one needs. */
export function percent(share) {
  return `${(100 * share).toFixed(share === 0 || share >= 0.1 ? 0 : share >= 0.01 ? 1 : 2)}%`;
}
