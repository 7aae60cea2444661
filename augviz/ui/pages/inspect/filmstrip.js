import { make, paint, percent, write } from "../../shared/browser/dom.js";
import { Side } from "../../shared/browser/side.js";

/** Return one of a trace's pictures, in the form that `Side.show` takes. */
export function picture({ sheets, shapes, layers }, name) {
  return {
    sheet: sheets[name],
    tint: sheets[`${name}Tint`],
    shapes: shapes[name],
    boxes: layers.includes("boxes"),
  };
}

/** A row of cards, one for the source and one for each step or layer. Arrow keys move along it. */
export class Filmstrip {
  #cards = new Map();

  /** @param {HTMLElement} element */
  constructor(element, onChoose) {
    this.element = element;
    this.onChoose = onChoose;
    element.onkeydown = (event) => {
      const keys = [...this.#cards.keys()];
      const next = keys[keys.indexOf(this.chosen) + { ArrowLeft: -1, ArrowRight: 1 }[event.key]];
      if (next === undefined) return;
      event.preventDefault();
      onChoose(next);
      this.#cards.get(next).button.focus();
    };
  }

  show(trace) {
    this.element.classList.toggle("av-coarse", trace.sheets.frame0.width < 80);
    this.#cards = new Map(
      trace.frames.map((frame, index) => [frame.key, this.#card(trace, frame, index)]),
    );
    this.element.replaceChildren(
      ...[...this.#cards.values()].map(({ button }) => make("li", {}, button)),
    );
  }

  mark(key) {
    const isNew = key !== this.chosen;
    this.chosen = key;
    for (const [own, { button }] of this.#cards) button.ariaPressed = String(own === key);
    const { offsetLeft, offsetWidth } = this.#cards.get(key).button;
    const { scrollLeft, clientWidth } = this.element;
    if (isNew) {
      this.element.scrollLeft = Math.min(
        offsetLeft,
        Math.max(scrollLeft, offsetLeft + offsetWidth - clientWidth),
      );
    }
  }

  showTimes(milliseconds) {
    for (const [key, ms] of Object.entries(milliseconds)) {
      const card = this.#cards.get(key);
      if (card) write(card.time, ms < 0.01 ? "<0.01 ms" : `${ms.toFixed(2)} ms`);
    }
  }

  #card(trace, { key, title, where, caption, acts, change, partners }, index) {
    const side = new Side({ className: "av-still" });
    side.show(picture(trace, `frame${index}`), 0);
    const frame = make("span", { className: "av-frame" }, side.element);
    const insets = partners.map(({ name, share }, place) => {
      const inset = make("canvas");
      paint(inset, trace.sheets[`partner${index}_${place}`], 0);
      return make("span", { className: "av-partner", title: name }, inset, percent(share));
    });
    frame.append(make("span", { className: "av-partners" }, ...insets));
    const isLast = index === trace.frames.length - 1;
    const tag = Object.keys(change ?? {}).length
      ? "what if"
      : isLast
      ? "output"
      : acts === false && "as before";
    if (tag) {
      frame.append(
        make("span", { className: `av-tag ${tag === "what if" ? "av-edited" : ""}` }, tag),
      );
    }
    const time = make("em", { title: "This step's time per image, when it runs alone" });
    const button = make(
      "button",
      { className: acts === false ? "av-idle" : "", onclick: () => this.onChoose(key) },
      make("small", {}, where ?? "\u00a0"),
      frame,
      make("span", { className: "av-title" }, make("b", {}, title), time),
      make("span", { className: "av-told", title: caption }, caption),
    );
    return { button, time };
  }
}
