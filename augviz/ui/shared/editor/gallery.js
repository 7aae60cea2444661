import { make, paint, write } from "../browser/dom.js";

const WORDS = {
  ops: ["Add a step", "Search, such as blur, fog or mirror"],
  presets: ["Start from a preset", "Search, or type a timm string such as rand-m9-mstd0.5"],
};

/** A dialog to choose an op or a preset from. Each card shows it on the user's own photo. */
export class Gallery {
  #cards = [];
  #inView = new Set();
  #isFetching = false;

  /** @param {HTMLDialogElement} dialog */
  constructor(dialog, api) {
    this.dialog = dialog;
    this.api = api;
    this.search = dialog.querySelector("input");
    this.list = dialog.querySelector("ul");
    this.none = dialog.querySelector("p");
    this.search.oninput = () => this.#filter();
    this.search.onkeydown = (event) => {
      if (event.key === "Escape") dialog.close();
      if (event.key !== "Enter") return;
      event.preventDefault(); // or Enter would press the button that regains the focus
      const typed = this.search.value.trim();
      const first = this.list.querySelector("li:not([hidden]) button");
      if (first instanceof HTMLElement) first.click();
      else if (this.catalog === "presets" && typed) this.#choose(typed);
    };
    dialog.querySelector("button").onclick = () => dialog.close();
    dialog.onclick = ({ target }) => target === dialog && dialog.close();
    this.observer = new IntersectionObserver((entries) => {
      for (const { target, isIntersecting } of entries) {
        this.#inView[isIntersecting ? "add" : "delete"](target);
      }
      this.#fill();
    }, { root: this.list });
  }

  /** Open the dialog on "ops" or "presets". `photo` is the id of the photo that the cards use. */
  async open(catalog, photo, onChoose) {
    const entries = await this.api.json("catalog", { catalog });
    this.catalog = catalog;
    this.photo = photo;
    this.onChoose = onChoose;
    write(this.dialog.querySelector("h2"), this.dialog.ariaLabel = WORDS[catalog][0]);
    Object.assign(this.search, { value: "", placeholder: WORDS[catalog][1] });
    this.#cards = entries.map((entry) => this.#card(entry));
    this.observer.disconnect();
    this.#inView.clear();
    this.#filter();
    for (const { element } of this.#cards) this.observer.observe(element);
    this.dialog.showModal();
    this.search.focus();
  }

  #card({ name, title, family = "", words }) {
    const [canvas, text] = [make("canvas", { ariaHidden: true }), make("span", {}, words)];
    const heading = make("b", {}, title, make("small", {}, family));
    const button = make("button", { onclick: () => this.#choose(name) }, canvas, heading, text);
    const element = make("li", { ariaBusy: true }, button);
    element.dataset.name = name;
    const [titles, all] = [[title, name], [title, name, family, words]].map((parts) =>
      parts.map((part) => part.toLowerCase())
    );
    return { name, element, canvas, text, titles, all: all.join(" ") };
  }

  #choose(name) {
    this.dialog.close();
    this.onChoose(name);
  }

  /** Filter the cards by the search text. Matches in the title come first. */
  #filter() {
    const typed = this.search.value.trim().toLowerCase();
    const rank = ({ titles }) =>
      titles.includes(typed) ? 0 : titles.some((title) => title.includes(typed)) ? 1 : 2;
    for (const { element, all } of this.#cards) {
      element.hidden = !typed.split(/\s+/).every((word) => all.includes(word));
    }
    const sorted = this.#cards.toSorted((a, b) => rank(a) - rank(b));
    this.list.replaceChildren(...sorted.map(({ element }) => element));
    this.none.hidden = sorted.some(({ element }) => !element.hidden);
    const more = this.catalog === "presets" ? " Press Enter to read it as a timm string." : "";
    write(this.none, `Nothing here matches that.${more}`);
  }

  async #fill() {
    if (this.#isFetching) return;
    this.#isFetching = true;
    const isDue = ({ element }) => element.ariaBusy === "true" && this.#inView.has(element);
    for (let card; this.dialog.open && (card = this.#cards.find(isDue));) {
      try {
        const { catalog, photo } = this;
        const found = await this.api.pictures("preview", { catalog, photo, name: card.name });
        const { picture } = await found.sheets;
        paint(card.canvas, picture, 0);
        picture.bitmap.close();
        if (found.note) write(card.text, found.note);
      } catch ({ message }) {
        write(card.text, message);
      }
      card.element.ariaBusy = "false";
    }
    this.#isFetching = false;
  }
}
