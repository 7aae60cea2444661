/** @import { Sheet } from "./api.js" */
import { make, paint, svg } from "./dom.js";

/**
 * One object: its class, colour, box, outline, bones and joints, and whether it is a crowd.
 * See pictures/overlays.py.
 * @typedef {[number, number, string]} Joint
 * @typedef {[string, string, number[], number[][], number[][], Joint[], boolean]} Shape
 * @typedef {{sheet: Sheet, tint?: Sheet, shapes?: Shape[][], boxes?: boolean}} Picture
 */

/** One side of a tile: its pixels, which nothing draws on, with the masks and shapes above them. */
export class Side {
  constructor(properties) {
    this.canvas = make("canvas", properties);
    this.element = make("span", { className: "av-side" }, this.canvas);
  }

  /**
   * @param {Picture} picture
   * @param {number} index
   * @param {boolean} named Also write each object's class beside it.
   */
  show({ sheet, tint, shapes, boxes }, index, named = false) {
    paint(this.canvas, sheet, index);
    this.tint = this.#layer(this.tint, tint, () => make("canvas", { className: "av-tint" }));
    if (tint) paint(this.tint, tint, index);
    const own = shapes?.[index];
    this.marks = this.#layer(this.marks, own, blankMarks);
    const { width, height } = sheet;
    const key = own && JSON.stringify([own, boxes, named, width, height]);
    if (key === this.key || !(this.key = key)) return; // most changes of colour move no shape
    const frame = this.marks.firstChild;
    if (this.marks.getAttribute("viewBox") !== `0 0 ${width} ${height}`) {
      this.marks.setAttribute("viewBox", `0 0 ${width} ${height}`);
      frame.setAttribute("width", width);
      frame.setAttribute("height", height);
    }
    frame.lastChild.replaceChildren(...own.flatMap((shape) => drawn(shape, boxes, named)));
  }

  #layer(element, isWanted, create) {
    if (isWanted) return element ?? this.element.appendChild(create());
    element?.remove();
  }
}

/**
 * The inner picture cuts off what lies beyond a frame that is narrower than its tile.
 *
 * Its unseen backdrop keeps the painted area the same, so that the browser need not sort the whole
 * page into layers again whenever a shape moves.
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
 * @param {boolean} named
 */
function drawn(shape, boxes, named) {
  const [name, stroke, [x, y, right, bottom], parts, bones, joints, isCrowd] = shape;
  const box = { x, y, width: right - x, height: bottom - y };
  const elements = [];
  if (isCrowd) {
    elements.push(svg("path", { class: "av-crowd", d: `M${parts.join("zM")}z`, stroke }));
  } else if (parts.length) {
    // An outline is moved whole, and its box says how much of it is still in view.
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
  if (named) {
    elements.push(
      svg(
        "text",
        { x: Math.max(x, 0), y: Math.max(y, 0), dx: "0.3em", dy: "1.15em", fill: stroke },
        name,
      ),
    );
  }
  return elements;
}
