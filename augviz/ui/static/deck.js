import { make, write } from "./dom.js";

const percent = (share) => `${+(100 * share).toFixed(1)}%`;
const tenths = (value) => (Number.isInteger(10 * value) ? value.toFixed(1) : String(value));

const SLIDERS = {
  magnitude: { label: "Magnitude", max: 10, step: 0.1, format: tenths },
  layers: { label: "Layers", max: 5, step: 1, format: String },
  crop: { label: "Crop", thumbs: ["smallest", "largest"], min: 0.01, max: 1, step: 0.01, format: percent },
  chance: { label: "Probability", max: 1, step: 0.01, format: percent },
  alpha: { label: "Mixup alpha", max: 8, step: 0.1, format: tenths },
};
const TO_ADD = { rand_augment: "Add RandAugment", crop: "Add a crop", mixup: "Add mixup" };

/** One slider of one or two thumbs, made of native range inputs. */
class Slider {
  constructor(name, { onMove, onRelease, onAdd }) {
    this.spec = SLIDERS[name];
    const { label, thumbs = [""], min = 0, max, step } = this.spec;
    this.inputs = thumbs.map((thumb) => {
      const ariaLabel = thumb ? `${label}, ${thumb} window` : label;
      const input = make("input", { type: "range", min, max, step, ariaLabel, disabled: true });
      input.oninput = () => onMove(name, this.#moved(input));
      input.onpointerup = onRelease;
      return input;
    });
    this.track = make("div", { className: "av-track" }, ...this.inputs);
    [this.note, this.value, this.meaning] = [make("small"), make("output"), make("span")];
    this.value.ariaHidden = true; // the thumb speaks its own value
    this.add = make("button", { hidden: true, onclick: () => onAdd(this.missing) });
    const title = make("header", {}, make("b", {}, label), this.note, this.value);
    const below = make("p", {}, this.meaning, this.add);
    this.element = make("div", { className: `av-slider av-${name}` }, title, this.track, below);
  }

  show({ values, max, meaning = "", note = "", add }, isHeld, offersAdd) {
    this.missing = add;
    this.element.classList.toggle("av-missing", Boolean(add));
    this.add.hidden = !(add && offersAdd);
    write(this.add, TO_ADD[add] ?? "");
    write(this.note, note);
    write(this.meaning, meaning);
    this.meaning.title = meaning;
    if (isHeld) return;
    this.inputs.forEach((input, thumb) => {
      input.disabled = Boolean(add);
      input.ariaDescription = meaning;
      // A scale grows to hold a larger value, and stays so while it is being used.
      const inUse = document.activeElement === input && !max ? Number(input.max) : 0;
      input.max = Math.max(max ?? this.spec.max, Math.ceil(values?.[thumb] ?? 0), inUse);
      input.value = values?.[thumb] ?? 0;
    });
    this.#draw(values);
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
    const shares = this.inputs.map(({ value, min, max }) => (value - min) / (max - min));
    this.track.style.setProperty("--from", shares.length > 1 ? shares[0] : 0);
    this.track.style.setProperty("--to", shares.at(-1));
    const texts = values.map(this.spec.format);
    write(this.value, texts.join(" – "));
    this.inputs.forEach((input, thumb) => (input.ariaValueText = texts[thumb] ?? null));
  }
}

/** The row of main sliders. */
export class Deck {
  constructor(element, handlers) {
    this.sliders = Object.keys(SLIDERS).map((name) => [name, new Slider(name, handlers)]);
    element.replaceChildren(...this.sliders.map(([, slider]) => slider.element));
  }

  /** Show the server's states, but leave the thumbs that `isHeld` says are ahead of it. */
  show(states, isHeld) {
    const offered = new Set();
    for (const [name, slider] of this.sliders) {
      slider.show(states[name], isHeld(name), !offered.has(states[name].add));
      offered.add(states[name].add);
    }
  }
}
