import { all, make, svg, write } from "../../shared/browser/dom.js";
import { Side } from "../../shared/browser/side.js";
import { picture } from "./filmstrip.js";
import { difference, histogram, pixelsOf, vectorAt } from "./pixels.js";

const CHANNELS = ["#e5484d", "#30a46c", "#3e8bf5"];
const LOUPE = 7;

/** The chosen step up close: before and after, their difference, histograms, and single pixels. */
export class Lens {
  #pixels;
  #flows;

  /** @param {HTMLElement} element */
  constructor(element) {
    this.panes = {};
    for (const figure of all(element, "[data-pane]")) {
      const { pane } = figure.dataset;
      const side = new Side({ role: "img", ariaLabel: pane === "place" ? "On the source" : pane });
      figure.lastElementChild.append(side.element);
      this.panes[pane] = {
        side,
        title: figure.querySelector("figcaption span"),
        note: figure.querySelector("small"),
      };
      if (pane !== "place") side.canvas.onpointermove = (event) => this.#probe(event);
    }
    this.outline = this.panes.place.side.element.appendChild(
      svg("svg", { class: "av-footprint", "aria-hidden": true }),
    );
    const figures = [...element.querySelectorAll(".av-readings figure")];
    this.pointer = figures.pop();
    this.charts = figures.map((figure) => figure.appendChild(make("div")));
  }

  show(trace, index) {
    const { before, after } = this.panes;
    this.#fit(before.side, picture(trace, `frame${Math.max(0, index - 1)}`));
    this.#fit(after.side, picture(trace, `frame${index}`));
    this.#pixels = [before, after].map(({ side }) => pixelsOf(side.canvas));
    this.#flows = [Math.max(0, index - 1), index].map((at) => trace.sheets[`frame${at}Flow`]).map((
      sheet,
    ) => sheet && pixelsOf(sheet.bitmap));
    this.#showDifference();
    this.#showPlace(trace, index);
    this.charts.forEach((chart, channel) => chart.replaceChildren(this.#chart(channel)));
    if (this.at) this.#read();
  }

  #fit(side, shown) {
    side.show(shown, 0);
    this.#size(side);
  }

  #size({ element, canvas }) {
    element.style.setProperty("--aspect", canvas.width / canvas.height);
    const zoom = element.clientWidth / canvas.width || 1;
    canvas.style.imageRendering = zoom >= 2 ? "pixelated" : "auto";
  }

  #showDifference() {
    const { side, note } = this.panes.difference;
    const [own, after] = this.#pixels;
    const isResized = own.width !== after.width || own.height !== after.height;
    const before = isResized ? pixelsOf(this.panes.before.side.canvas, after) : own;
    const { image, most, gain } = difference(before, after);
    Object.assign(side.canvas, { width: image.width, height: image.height }).getContext("2d")
      .putImageData(image, 0, 0);
    this.#size(side);
    const scaled = isResized ? ", resized to match" : "";
    write(note, most ? `up to ${most}${gain > 1 ? `, shown ×${gain}` : ""}${scaled}` : "none");
  }

  /** Show the partner of a mix. For other steps, outline the visible area on the source. */
  #showPlace(trace, index) {
    const { side, title, note } = this.panes.place;
    const { partners: [partner], footprint } = trace.frames[index];
    write(title, partner ? "Partner" : "On the source");
    write(note, note.title = partner?.name ?? (footprint.frame.length ? "dashed is before" : ""));
    const shown = picture(trace, partner ? `partner${index}_0` : "source");
    this.#fit(side, shown);
    side.element.style.setProperty("--shrink", 1);
    this.outline.replaceChildren();
    if (partner) return;

    const earlier = trace.frames[Math.max(0, index - 1)].footprint.frame;
    const [height, width] = trace.sourceSize; // a large photo is shown reduced
    // Shrink the source if the outline reaches beyond it.
    const reach = [...footprint.frame, ...earlier].flatMap((
      [x, y],
    ) => [Math.abs((2 * x) / width - 1), Math.abs((2 * y) / height - 1)]);
    side.element.style.setProperty("--shrink", 0.97 / Math.min(3, Math.max(1, ...reach)));
    this.outline.setAttribute("viewBox", `0 0 ${width} ${height}`);
    const ring = (points) => (points.length ? `M${points.join("L")}z` : "");
    const path = (name, d) => svg("path", { class: `av-${name}`, d });
    const [first, second] = footprint.frame;
    this.outline.append(
      path("shade", first ? `M0 0H${width}V${height}H0z` : ""),
      path("earlier", ring(earlier)),
      path("now", ring(footprint.frame)),
      path("patch", ring(footprint.patch)),
    );
    if (!first) return;
    this.outline.firstChild.style.clipPath = `path(evenodd, "M0 0H${width}V${height}H0z${
      ring(footprint.frame)
    }") view-box`;
    // Mark the output's top edge and top left corner, so that a flip can be seen.
    this.outline.append(path("top", `M${first}L${second}`), path("corner", `M${first}h0`));
  }

  #chart(channel) {
    const counts = this.#pixels.map((pixels) => histogram(pixels, channel));
    // A spike, such as the fill colour's, would flatten the rest, so it is cut off.
    const sorted = counts.flat().filter(Boolean).sort((a, b) => b - a);
    const top = Math.min(sorted[0], 1.6 * sorted[Math.floor(sorted.length / 25)]);
    const area = (shares) =>
      `M0 100${
        shares.map((share, level) => `V${100 - 100 * Math.min(1, share / top)}H${level + 1}`).join(
          "",
        )
      }V100z`;
    const name = `Histogram of ${["red", "green", "blue"][channel]}, before and after`;
    return svg(
      "svg",
      { viewBox: "0 0 256 100", preserveAspectRatio: "none", role: "img", "aria-label": name },
      svg("path", { d: area(counts[0]), fill: "#8887" }),
      svg("path", { d: area(counts[1]), fill: CHANNELS[channel], opacity: 0.62 }),
    );
  }

  #probe({ target, clientX, clientY }) {
    const { left, top, width, height } = target.getBoundingClientRect();
    this.at = [(clientX - left) / width, (clientY - top) / height];
    this.#read();
  }

  #read() {
    const [place, hint, readings] = ["small", "p", "div"].map((tag) => all(this.pointer, tag)[0]);
    const columns = ["before", "after"].map((name, index) => {
      const { width, height, data } = this.#pixels[index];
      const [x, y] = [width, height].map((side, axis) =>
        Math.max(0, Math.min(side - 1, Math.floor(this.at[axis] * side)))
      );
      write(place, `x ${x}, y ${y}`);
      const loupe = make("canvas", { width: LOUPE, height: LOUPE });
      loupe.getContext("2d").drawImage(
        this.panes[name].side.canvas,
        (LOUPE >> 1) - x,
        (LOUPE >> 1) - y,
      );
      const flow = this.#flows[index];
      const levels = flow
        ? vectorAt(flow, x, y)
        : data.slice(4 * (y * width + x), 4 * (y * width + x) + 3).join(" ");
      return make("span", {}, make("i", {}, loupe), make("small", {}, name), ` ${levels}`);
    });
    readings.replaceChildren(...columns);
    hint.hidden = true;
    readings.hidden = false;
  }
}
