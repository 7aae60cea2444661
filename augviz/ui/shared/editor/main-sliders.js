import { make, write } from "../browser/dom.js";
import { Slider } from "./slider.js";

/** The row of main sliders. See main_sliders.py. */
export class MainSliders {
  #cells = new Map();
  #built;

  /** @param {HTMLElement} element */
  constructor(element, handlers) {
    this.element = element;
    this.handlers = handlers;
  }

  /** Show the server's values, except on sliders that the user has moved since. */
  show(controls, isBeingEdited) {
    const shape = JSON.stringify(controls.map(({ id, label, value }) => [id, label, value.length]));
    if (this.#built !== (this.#built = shape)) {
      this.#cells = new Map(controls.map((control) => [control.id, this.#cell(control)]));
      const cells = [...this.#cells.values()].map(({ element }) => element);
      const none = make("p", {}, "There is nothing to adjust yet. Add a step, or choose a preset.");
      this.element.replaceChildren(...(cells.length ? cells : [none]));
    }
    for (const control of controls) {
      const { slider, note, meaning } = this.#cells.get(control.id);
      write(note, [control.note, control.safe && "green is safe"].filter(Boolean).join(" · "));
      write(meaning, meaning.title = control.meaning);
      if (!isBeingEdited(control.id)) slider.show(control);
    }
  }

  follow(id, values) {
    this.#cells.get(id)?.slider.follow(values);
  }

  #cell(control) {
    const slider = new Slider(control, control.name ?? control.label, this.handlers);
    const [note, meaning] = [make("small"), make("p")];
    const title = make("b", { title: control.label }, control.label);
    const header = make("header", {}, title, note, slider.numbers);
    const element = make("div", { className: "av-slider" }, header, slider.rail, meaning);
    element.style.flexGrow = control.isWide ? "2" : control.value.length > 1 ? "1.4" : "1";
    return { element, slider, note, meaning };
  }
}
