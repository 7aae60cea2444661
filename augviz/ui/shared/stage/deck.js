import { make, restyle, write } from "../browser/dom.js";

/**
 * How a slider looks. See sliders.py.
 * @typedef {object} Scale
 * @property {string} label
 * @property {number} min
 * @property {number} max
 * @property {number} step
 * @property {keyof typeof FORMATS} format
 * @property {string} offer
 * @property {string[]} thumbs
 */

const FORMATS = {
  plain: (value) => String(+value.toPrecision(4)),
  tenths: (value) => (Number.isInteger(10 * value) ? value.toFixed(1) : String(value)),
  percent: (share) => `${+(100 * share).toFixed(1)}%`,
};

/** One slider of one or two thumbs, made of native range inputs. */
class Slider {
  /**
   * @param {string} name
   * @param {Scale} scale
   */
  constructor(name, scale, { onMove, onRelease, onAdd }) {
    this.scale = scale;
    const { label, thumbs, min, max, step, offer } = scale;
    this.inputs = thumbs.map((thumb) => {
      const ariaLabel = thumb ? `${label}, ${thumb}` : label;
      const input = make("input", {
        type: "range",
        min,
        max,
        step,
        value: min,
        ariaLabel,
        disabled: true,
      });
      input.oninput = () => onMove(name, this.#moved(input));
      input.onpointerup = onRelease;
      return input;
    });
    this.safe = make("i", { className: "av-safe", role: "img", hidden: true });
    this.track = make("div", { className: "av-track" }, ...this.inputs);
    this.note = make("small");
    this.value = make("output", { ariaHidden: true }); // the thumb speaks its own value
    this.meaning = make("span");
    this.add = make("button", { hidden: true, onclick: () => onAdd(this.missing) }, offer);
    const title = make("header", {}, make("b", {}, label), this.note, this.value);
    const below = make("p", {}, this.meaning, this.add);
    this.element = make(
      "div",
      { className: `av-slider av-${name.replace(/\W/g, "")}` },
      title,
      this.track,
      this.safe,
      below,
    );
  }

  show({ values, max, meaning = "", note = "", add, safe }, isHeld, offersAdd) {
    this.missing = add;
    this.element.classList.toggle("av-missing", Boolean(add));
    this.add.hidden = !(add && offersAdd);
    write(this.note, [note, safe && "green is safe"].filter(Boolean).join(" · "));
    write(this.meaning, meaning);
    this.meaning.title = meaning;
    if (isHeld) return;
    this.inputs.forEach((input, thumb) => {
      input.disabled = Boolean(add);
      input.ariaDescription = meaning;
      // A scale grows to hold a larger value, and stays so while it is being used.
      const inUse = document.activeElement === input && !max ? Number(input.max) : 0;
      input.max = String(Math.max(max ?? this.scale.max, Math.ceil(values?.[thumb] ?? 0), inUse));
      input.value = values?.[thumb] ?? 0;
    });
    this.#draw(values);
    this.#mark(safe);
  }

  /** The range in which the probe found no harm. */
  #mark(safe) {
    this.safe.hidden = !safe;
    if (!safe) return;
    const { min, format } = this.scale;
    const max = Number(this.inputs[0].max);
    const ends = safe.map((end) => Math.max(min, Math.min(end, max)));
    const [from, to] = ends.map((end) => (end - min) / (max - min));
    restyle(this.safe, { from, to });
    const [low, high] = ends.map((end) => FORMATS[format](+end.toFixed(2)));
    this.safe.title = this.safe.ariaLabel = `The probe found no harm from ${low} to ${high}`;
  }

  /** The values once a thumb has moved. It pushes the other along, so that neither gets stuck. */
  #moved(input) {
    const [low, high] = this.inputs;
    if (high && low.valueAsNumber > high.valueAsNumber) low.value = high.value = input.value;
    const values = this.inputs.map((each) => each.valueAsNumber);
    this.#draw(values);
    return values;
  }

  #draw(values = []) {
    const { min } = this.scale;
    const shares = this.inputs.map(({ valueAsNumber, max }) =>
      (valueAsNumber - min) / (Number(max) - min)
    );
    restyle(this.track, { from: shares.length > 1 ? shares[0] : 0, to: shares.at(-1) });
    const texts = values.map((value) => FORMATS[this.scale.format](value));
    write(this.value, texts.join(" – "));
    this.inputs.forEach((input, thumb) => (input.ariaValueText = texts[thumb] ?? null));
  }
}

/** The row of main sliders. */
export class Deck {
  /** @param {HTMLElement} element */
  constructor(element, handlers) {
    this.element = element;
    this.handlers = handlers;
  }

  /** A user's own pipeline has other sliders than a policy, and others again once it is saved. */
  build(scales) {
    if (this.built === (this.built = JSON.stringify(scales))) return;
    this.sliders = scales.map(([name, scale]) => [name, new Slider(name, scale, this.handlers)]);
    this.element.replaceChildren(...this.sliders.map(([, slider]) => slider.element));
    this.element.hidden = !scales.length;
  }

  /** Show the server's states, but leave the thumbs that `isHeld` says are ahead of it. */
  show(states, isHeld) {
    const offered = new Set();
    for (const [name, slider] of this.sliders.filter(([name]) => name in states)) {
      slider.show(states[name], isHeld(name), !offered.has(states[name].add));
      offered.add(states[name].add);
    }
  }
}
