import { make, paint, write } from "../../shared/browser/dom.js";

/** The list of problems that the checks found, and of what they could not check. */
export class Findings {
  #shown;

  /** @param {HTMLElement} element */
  constructor(element, api) {
    this.element = element;
    this.api = api;
  }

  async show(run, figures) {
    const [list, gaps] = this.element.children;
    const { findings = [], unchecked = [], isChecked } = figures ?? {};
    this.element.hidden = !isChecked && !findings.length;
    gaps.lastElementChild.replaceChildren(...unchecked.map((words) => make("li", {}, words)));
    const verdict = findings.length
      ? ""
      : "The checks of labels, colours, values and draws found no fault. ";
    const count = unchecked.length === 1 ? "One thing was" : `${unchecked.length} things were`;
    write(gaps.firstElementChild, verdict + (unchecked.length ? `${count} not checked.` : ""));
    gaps.toggleAttribute("hidden", !gaps.firstElementChild.textContent);
    gaps.toggleAttribute("inert", !unchecked.length);

    const wanted = `${run} ${findings.length}`;
    if (wanted === this.#shown) return;
    this.#shown = wanted;
    const answer = findings.length ? await this.api.pictures("findings", {}) : { findings };
    const sheets = await answer.sheets ?? {};
    if (wanted === this.#shown) {
      list.replaceChildren(...answer.findings.map((each, number) => card(each, number, sheets)));
    }
    for (const { bitmap } of Object.values(sheets)) bitmap.close();
  }
}

function card({ title, problem, step, fix, captions }, number, sheets) {
  const figures = captions.map((caption, place) => {
    const sheet = sheets[`picture${number}_${place}`];
    const canvas = make("canvas", { className: sheet.width < 80 ? "av-coarse" : "" });
    paint(canvas, sheet, 0);
    return make("figure", {}, canvas, make("figcaption", {}, caption));
  });
  const where = step ? [make("p", {}, make("b", {}, "Where: "), make("code", {}, step))] : [];
  const words = [make("h2", {}, title), make("p", {}, problem), ...where];
  return make(
    "li",
    {},
    make("div", {}, ...words, make("p", {}, make("b", {}, "Fix: "), fix)),
    make("div", {}, ...figures),
  );
}
