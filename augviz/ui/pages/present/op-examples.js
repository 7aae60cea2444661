import { make, paint } from "../../shared/browser/dom.js";

/** A card for each op, with pictures at several strengths that load as they scroll into view. */
export class OpExamples {
  #image = null;
  #listed;
  #isFetching = false;
  #inView = new Set();

  /** @param {HTMLElement} element */
  constructor(element, api) {
    this.element = element;
    this.api = api;
    this.cards = [];
    this.observer = new IntersectionObserver(
      (entries) => {
        for (const { target, isIntersecting } of entries) {
          this.#inView[isIntersecting ? "add" : "delete"](target);
        }
        this.#fill();
      },
      { root: element, rootMargin: "400px" },
    );
  }

  list(ops) {
    if (this.#listed === (this.#listed = JSON.stringify(ops))) return;
    this.cards = ops.map(card);
    this.element.replaceChildren(...this.cards.map(({ element }) => element));
    this.observer.disconnect();
    for (const { element } of this.cards) this.observer.observe(element);
  }

  show(image) {
    this.#image = image;
    for (const each of this.cards) each.element.ariaBusy = String(each.image !== image);
    this.#fill();
  }

  stop() {
    this.#image = null;
  }

  async #fill() {
    if (this.#isFetching) return;
    this.#isFetching = true;
    const isDue = ({ element, image }) =>
      this.#image !== null && image !== this.#image && this.#inView.has(element);
    for (let next; (next = this.cards.find(isDue));) {
      next.image = this.#image;
      try {
        const found = await this.api.pictures("op_examples", { op: next.op });
        next.row.replaceChildren(...figures(found, await found.sheets, next.title));
      } catch ({ message }) {
        next.row.replaceChildren(make("p", {}, message));
      }
      next.element.ariaBusy = String(next.image !== this.#image);
    }
    this.#isFetching = false;
  }
}

function card({ op, name, title, imitates, harms, isUsed }) {
  const row = make(
    "div",
    { className: "av-strengths" },
    ...Array.from({ length: 4 }, () => make("figure", {}, make("i"))),
  );
  const heading = make(
    "h3",
    {},
    title,
    make("small", {}, name === title ? "" : name),
    isUsed ? make("mark", {}, "In this policy") : "",
  );
  const element = make(
    "article",
    { ariaBusy: true },
    heading,
    make("p", {}, `${imitates} ${harms}`),
    row,
  );
  element.dataset.op = op;
  return { op, title, element, row };
}

function figures({ name, labels, captions, note }, sheets, title) {
  const figure = (sheet, label, words) => {
    const canvas = make("canvas", {
      role: "img",
      ariaLabel: `${name}. ${title}, ${label}. ${words}`,
    });
    paint(canvas, sheet, 0);
    sheet.bitmap.close();
    return make(
      "figure",
      {},
      canvas,
      make("figcaption", {}, make("b", {}, label), words),
    );
  };
  const only = labels.length === 1 ? [make("p", {}, note || "It has no strength to set.")] : [];
  return [
    figure(sheets.source, "Original", ""),
    ...labels.map((label, n) => figure(sheets[`strength${n}`], label, captions[n])),
    ...only,
  ];
}
