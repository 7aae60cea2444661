import { make, restyle } from "../browser/dom.js";

/**
 * A slider of one or two thumbs, made of native range inputs, with a box to type in for each.
 * Its description comes from controls.py.
 */
export class Slider {
  #values = [];

  constructor(control, name, { onMove, onRelease, onSet }) {
    const ends = control.value.length === 2 ? [", lowest", ", highest"] : [""];
    const moved = (thumb, value) => onMove(control.id, this.#moved(thumb, value));
    this.inputs = ends.map((end, thumb) => {
      const input = make("input", { type: "range", ariaLabel: name + end, onpointerup: onRelease });
      input.oninput = () => moved(thumb, input.valueAsNumber);
      return input;
    });
    this.boxes = ends.map((end, thumb) => {
      const box = make("input", { type: "number", step: "any", ariaLabel: `Type ${name}${end}` });
      box.oninput = () => {
        box.classList.add("av-typed");
        box.setCustomValidity("");
      };
      box.onblur = () => {
        box.setCustomValidity("");
        this.#draw();
      };
      box.onkeydown = (event) => {
        const by = { ArrowUp: 1, ArrowDown: -1 }[event.key];
        if (!by) return;
        event.preventDefault();
        const { low, high, step } = this.control;
        const next = +((this.#values[thumb] ?? low) + by * step).toPrecision(12);
        box.classList.remove("av-typed");
        moved(thumb, Math.min(Math.max(next, low), high));
      };
      box.onchange = () => {
        const { low, high, step, isOptional } = this.control;
        const typed = +(box.valueAsNumber / this.#shown(1)).toPrecision(12);
        const isCleared = !box.value && isOptional && !box.validity.badInput;
        if (!(isCleared || (typed >= low && typed <= high))) {
          box.setCustomValidity(`Type a number from ${this.#shown(low)} to ${this.#shown(high)}.`);
          return box.reportValidity();
        }
        box.classList.remove("av-typed");
        const value = step === 1 ? Math.round(typed) : typed;
        onSet(control.id, this.#moved(thumb, isCleared ? null : value));
      };
      return box;
    });
    this.safe = make("i", { className: "av-safe", role: "img", hidden: true });
    this.track = make("div", { className: "av-track" }, ...this.inputs);
    this.rail = make("div", { className: "av-rail" }, this.track, this.safe);
    const [first, second] = this.boxes;
    const unit = control.isPercent ? "%" : "";
    this.numbers = make(
      "span",
      { className: "av-boxes" },
      first,
      ...(second ? ["–", second] : []),
      unit,
    );
    this.show(control);
  }

  show(control) {
    const { min, max, step, value, meaning = "", safe } = (this.control = control);
    this.#values = value;
    for (const input of this.inputs) {
      // Changing the scale during a drag would make the thumb jump.
      if (input.matches(":active")) continue;
      Object.assign(input, { min, max, step, ariaDescription: meaning });
    }
    for (const box of this.boxes) box.placeholder = control.isOptional ? "auto" : "";
    this.#draw();
    this.#mark(safe);
  }

  /** Show new values, after another slider for the same number has moved. */
  follow(values) {
    if (values.length !== this.inputs.length) return;
    this.#values = values;
    this.#draw();
  }

  #shown(value) {
    return +(value * (this.control.isPercent ? 100 : 1)).toPrecision(6);
  }

  #share(value) {
    const [min, max] = [+this.inputs[0].min, +this.inputs[0].max];
    return Math.max(0, Math.min((value - min) / (max - min), 1));
  }

  /** Move one thumb. It pushes the other along, so that neither gets stuck. */
  #moved(thumb, value) {
    const pushed = (other, place) => (place < thumb ? Math.min : Math.max)(other, value);
    const values = this.inputs.map((_, n) => (n === thumb ? value : pushed(this.#values[n], n)));
    this.#values = value === null ? [] : values;
    this.#draw();
    return this.#values;
  }

  #draw() {
    const values = this.#values;
    this.rail.classList.toggle("av-unset", !values.length);
    this.inputs.forEach((input, thumb) => {
      const text = values.length ? String(this.#shown(values[thumb])) : "";
      input.value = values[thumb] ?? input.min;
      input.ariaValueText = text ? text + (this.control.isPercent ? "%" : "") : "automatic";
      const box = this.boxes[thumb];
      if (box.value !== text && !box.matches(".av-typed:focus")) box.value = text;
    });
    const shares = values.map((value) => this.#share(value));
    restyle(this.track, { from: shares.length > 1 ? shares[0] : 0, to: shares.at(-1) ?? 0 });
  }

  /** Mark the range in which the probe found no harm. */
  #mark(safe) {
    this.safe.hidden = !safe;
    if (!safe) return;
    restyle(this.safe, { from: this.#share(safe[0]), to: this.#share(safe[1]) });
    const [low, high] = safe.map((end) => this.#shown(+end.toFixed(2)));
    this.safe.title = this.safe.ariaLabel = `The probe found no harm from ${low} to ${high}`;
  }
}
