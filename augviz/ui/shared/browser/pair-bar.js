import { make, svg, write } from "./dom.js";

const ASPECTS = {
  a: ["A", "The first frame"],
  b: ["B", "The second frame"],
  flicker: ["Flicker", "Alternate between A and B"],
  flow: ["Flow", "Hue is the direction, and arrows have their true length"],
  warped: [
    "B warped back",
    "Alternates with A. If the flow is right, nothing moves except where B hides it",
  ],
  error: [
    "Error",
    "The difference between A and B warped back. It includes occlusion, colour changes and noise",
  ],
};
const COLOURS = { A: "#22d3ee", B: "#fb923c" };

/** The controls for optical flow pairs, which choose what is shown and the training step. */
export class PairBar {
  /** If `event` is "onchange", the slider reports its value only when it is released. */
  constructor(element, onChange, event = "oninput") {
    this.element = element;
    this.buttons = Object.entries(ASPECTS).map(([aspect, [name, title]]) =>
      make("button", { value: aspect, title, onclick: () => onChange({ aspect }) }, name)
    );
    this.aspects = make("div", {
      className: "av-aspects",
      role: "group",
      ariaLabel: "What to show of a pair",
    }, ...this.buttons);
    this.key = make("span", { className: "av-scale" }, make("i"), make("span"));
    this.curves = svg("svg", {
      viewBox: "0 0 100 100",
      preserveAspectRatio: "none",
      "aria-hidden": true,
    });
    this.slider = make("input", { type: "range", min: 0, ariaLabel: "Training step" });
    this.number = make("input", {
      type: "number",
      min: 0,
      max: 2 ** 53 - 1,
      required: true,
      ariaLabel: "Step",
    });
    this.factors = make("span");
    this.schedule = make(
      "span",
      { className: "av-schedule" },
      "Training step",
      make("span", {}, this.curves, this.slider),
      this.number,
      this.factors,
    );
    this.slider[event] = () => onChange({ step: this.slider.valueAsNumber });
    this.number.onchange = () =>
      this.number.reportValidity() && onChange({ step: this.number.valueAsNumber });
    element.append(this.aspects, this.key, this.schedule);
  }

  /** Update the bar. `about` is null for single images. CSS animates the flicker. */
  show(about, { aspect, step }) {
    const { reach, worstError, lastStep, curves = {} } = about ?? {};
    // The button that loads a pair is far down the page, so scroll back to the grid.
    if (reach && this.wasPlain) {
      this.element.closest(".av-root").scrollIntoView({ behavior: "smooth", block: "end" });
    }
    this.wasPlain = !reach;
    this.element.hidden = !about;
    this.element.closest(".av-root").dataset.aspect = reach ? aspect : "";
    this.aspects.hidden = !reach;
    for (const button of this.buttons) button.ariaPressed = String(button.value === aspect);
    const scale = reach &&
      { flow: `${reach} px at the rim`, error: `0 to ${worstError} levels` }[aspect];
    this.key.hidden = !scale;
    write(this.key.lastElementChild, scale || "");
    this.schedule.hidden = !lastStep;
    if (!lastStep) return;

    Object.assign(this.slider, { max: lastStep, step: Math.max(1, Math.floor(lastStep / 120)) });
    for (const input of [this.slider, this.number]) {
      if (input !== document.activeElement) input.value = step;
    }
    const top = Math.max(...Object.values(curves).flat(), 1e-9);
    const lines = Object.entries(curves).map(([frame, factors]) => {
      const points = factors.map((factor, n) =>
        `${(100 * n) / (factors.length - 1)},${100 - (95 * factor) / top}`
      );
      return svg("polyline", { points: points.join(" "), stroke: COLOURS[frame] });
    });
    this.curves.replaceChildren(...lines);
    const now = Object.entries(curves).map(([frame, factors]) =>
      `${frame}'s spread ×${at(factors, step / lastStep).toFixed(2)}`
    );
    write(this.factors, now.join(", "));
  }
}

function at(values, share) {
  const place = Math.min(share, 1) * (values.length - 1);
  const [low, high] = [values[Math.floor(place)], values[Math.ceil(place)]];
  return low + (high - low) * (place % 1);
}
