/** @import { Sheet } from "./api.js" */

/**
 * An element of a component's HTML. It is loosely typed, since only the HTML says what it is.
 * @typedef {Omit<HTMLElement, Heard> & Record<Heard, Handler> & Unknown} Found
 * @typedef {"onclick" | "onchange" | "oninput"} Heard
 * @typedef {(event: Event & {target: any}) => unknown} Handler
 * @typedef {{children: any, [property: string]: any}} Unknown
 */

/**
 * Return a function that finds elements below `root` by class: "grid" finds ".av-grid".
 * @param {Element} root
 * @returns {(name: string) => Found}
 */
export function finder(root) {
  return (name) => root.querySelector(`.av-${name}`);
}

/**
 * @param {Element} root
 * @param {string} selector
 * @returns {Found[]}
 */
export function all(root, selector) {
  return [...root.querySelectorAll(selector)].filter((each) => each instanceof HTMLElement);
}

/**
 * Make an element. Strings among the children become text, never markup.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {{[Key in keyof HTMLElementTagNameMap[Tag]]?: unknown}} [properties]
 * @param {...(Node | string)} children
 */
export function make(tag, properties, ...children) {
  const element = document.createElement(tag);
  Object.assign(element, properties);
  element.append(...children);
  return element;
}

/**
 * @template {keyof SVGElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string | number | boolean>} attributes
 * @param {...(Node | string)} children
 */
export function svg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  element.append(...children);
  return element;
}

/**
 * Set an element's text. The text node is reused, since a new one would force a restyle.
 * @param {Element} element
 * @param {string} text
 */
export function write(element, text) {
  if (!element.firstChild) element.append(text);
  else if (element.firstChild.nodeValue !== text) element.firstChild.nodeValue = text;
}

/**
 * Set CSS custom properties: `{ depth: 1 }` sets `--depth`.
 * @param {HTMLElement} element
 * @param {Record<string, string | number>} properties
 */
export function restyle(element, properties) {
  for (const [name, value] of Object.entries(properties)) {
    element.style.setProperty(`--${name}`, String(value));
  }
}

/**
 * Copy tile `index` of a sheet onto a canvas, pixel for pixel.
 * @param {HTMLCanvasElement} canvas
 * @param {Sheet} sheet
 * @param {number} index
 */
export function paint(canvas, sheet, index) {
  const { bitmap, width, height } = sheet;
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  const alpha = canvas.className === "av-tint";
  const context = canvas.getContext("2d", { alpha }); // an opaque canvas is faster to display
  if (alpha) context.clearRect(0, 0, width, height);
  context.drawImage(bitmap, 0, index * height, width, height, 0, 0, width, height);
}

/**
 * Make the browser download a file.
 * @param {Blob} file
 * @param {string} name
 */
export function save(file, name) {
  const href = URL.createObjectURL(file);
  make("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/**
 * Format a fraction as a percentage, with more decimals for small values.
 * @param {number} share
 */
export function percent(share) {
  return `${(100 * share).toFixed(share === 0 || share >= 0.1 ? 0 : share >= 0.01 ? 1 : 2)}%`;
}
