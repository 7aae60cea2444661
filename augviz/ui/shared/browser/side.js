/** @import { Sheet } from "./api.js" */
import { make, paint, svg } from "./dom.js";

/**
 * One object: its class, colour, box, outline, bones and joints, and whether it is a crowd.
 * See pictures/overlays.py.
 * @typedef {[number, number, string]} Joint
 * @typedef {[string, string, number[], number[][], number[][], Joint[], boolean]} Shape
 * @typedef {{sheet: Sheet, tint?: Sheet, shapes?: Shape[][], boxes?: boolean}} Picture
 */

/** One picture of a tile, before or after. Masks and shapes lie in layers above its canvas. */
export class Side {
  constructor(properties) {
    this.canvas = make("canvas", properties);
    this.element = make("span", { className: "av-side" }, this.canvas);
  }

  /**
   * @param {Picture} picture
   * @param {number} index
   * @param {number} textSize The class names' font size, in picture pixels. 0 hides them.
   */
  show({ sheet, tint, shapes, boxes }, index, textSize = 0) {
    paint(this.canvas, sheet, index);
    this.tint = this.#layer(this.tint, tint, () => make("canvas", { className: "av-tint" }));
    if (tint) paint(this.tint, tint, index);
    const own = shapes?.[index];
    this.marks = this.#layer(this.marks, own, blankMarks);
    const { width, height } = sheet;
    const key = own && JSON.stringify([own, boxes, textSize, width, height]);
    if (key === this.key || !(this.key = key)) return; // most changes of colour move no shape
    const frame = this.marks.firstChild;
    if (this.marks.getAttribute("viewBox") !== `0 0 ${width} ${height}`) {
      this.marks.setAttribute("viewBox", `0 0 ${width} ${height}`);
      frame.setAttribute("width", width);
      frame.setAttribute("height", height);
    }
    const names = textSize ? namesOf(own, textSize, width) : [];
    frame.lastChild.replaceChildren(...own.flatMap((shape) => drawn(shape, boxes)), ...names);
  }

  #layer(element, isWanted, create) {
    if (isWanted) return element ?? this.element.appendChild(create());
    element?.remove();
  }
}

/**
 * Make the empty SVG layer for shapes. The inner SVG clips them to the picture, which may be
 * narrower than its tile.
 *
 * A nearly invisible backdrop keeps the painted area constant, so that the browser need not
 * recompute the page's layers whenever a shape moves.
 */
function blankMarks() {
  const backdrop = svg("path", {
    d: "M-99-99H9999V9999H-99z",
    fill: "#000",
    "fill-opacity": 0.001,
  });
  const frame = svg("svg", {}, backdrop, svg("g", {}));
  return svg("svg", { class: "av-marks", "aria-hidden": true }, frame);
}

/**
 * @param {Shape} shape
 * @param {boolean} boxes
 */
function drawn(shape, boxes) {
  const [, stroke, [x, y, right, bottom], parts, bones, joints, isCrowd] = shape;
  const box = { x, y, width: right - x, height: bottom - y };
  const elements = [];
  if (isCrowd) {
    elements.push(svg("path", { class: "av-crowd", d: `M${parts.join("zM")}z`, stroke }));
  } else if (parts.length) {
    // An outline is never cropped, so clip it to its box, which is the part still in view.
    const path = svg("path", { class: "av-outline", d: `M${parts.join("zM")}z`, stroke });
    elements.push(svg("svg", { ...box, viewBox: Object.values(box).join(" ") }, path));
  }
  if (boxes && !isCrowd) elements.push(svg("rect", { ...box, stroke }));
  if (bones.length) elements.push(svg("path", { class: "av-bones", d: `M${bones.join("M")}` }));
  for (const [colour, own] of Map.groupBy(joints, (joint) => joint[2])) {
    const d = own.map(([across, down]) => `M${across} ${down}h0`).join("");
    elements.push(
      svg("path", { class: "av-joint-rim", d }),
      svg("path", { class: "av-joint", d, stroke: colour }),
    );
  }
  return elements;
}

/**
 * Make a class name tag for each box, largest box first. Tags that would overlap are left out.
 * @param {Shape[]} shapes
 */
function namesOf(shapes, size, width) {
  /** @param {Shape} shape */
  const area = ([, , [x, y, right, bottom]]) => (right - x) * (bottom - y);
  const [placed, tall] = [[], 1.25 * size];
  return shapes.toSorted((a, b) => area(b) - area(a)).flatMap(([name, fill, [left, top]]) => {
    const wide = size * (0.5 * name.length + 0.5);
    const [x, y] = [Math.max(0, Math.min(left, width - wide)), Math.max(0, top - tall)];
    const covers = (other) =>
      x < other.x + other.wide && other.x < x + wide && Math.abs(y - other.y) < tall;
    if (placed.some(covers)) return [];
    placed.push({ x, y, wide });
    const text = { x: x + size / 4, y: y + 0.95 * size, textLength: wide - size / 2 };
    return [
      svg("path", { d: `M${x} ${y}h${wide}v${tall}H${x}z`, fill }),
      svg("text", { ...text, "font-size": size, lengthAdjust: "spacingAndGlyphs" }, name),
    ];
  });
}
