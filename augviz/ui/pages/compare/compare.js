import { make, percent, write } from "../../shared/browser/dom.js";
import { Measured } from "../../shared/stage/measured.js";
import { Stage } from "../../shared/stage/stage.js";

export default class Compare extends Stage {
  compares = true;

  /** @param {HTMLElement} root */
  constructor(root, data) {
    super(root, data);
    root.classList.add("av-comparing");
    write(root.querySelector('[data-mode="pairs"]'), "Side by side");
    this.strip = new Versus(root.querySelector(".av-versus"), this.api);
  }
}

/** How A and B differ: in words at once, and in speed and faults once the grid is at rest. */
class Versus extends Measured {
  #said;

  /** @param {HTMLElement} element */
  constructor(element, api) {
    super(element.querySelector("table"), api, "versus");
    this.list = element.querySelector("ul");
    this.element.append(
      make("caption", {}, "Speed and faults are measured once the grid is at rest."),
    );
  }

  showFrame({ differences }) {
    this.list.closest(".av-root").classList.toggle("av-pinned", Boolean(differences));
    if (this.#said === (this.#said = JSON.stringify(differences))) return;
    const lines = !differences
      ? ["Pin this policy as A, then change it. Both get the same images and the same draws."]
      : differences.length
      ? differences
      : ["A and B are the same. Change B with the sliders or the editor below."];
    this.list.replaceChildren(...lines.map((line) => make("li", {}, line)));
    this.element.hidden = !differences;
  }

  measureSoon(revision) {
    if (!this.element.hidden) super.measureSoon(revision);
  }

  show({ sides, titles, device }) {
    const cell = (text, title) => make("td", { title }, text);
    const rows = sides.map(({ rate, samples, counts, intervals, unmeasured }, number) =>
      make(
        "tr",
        {},
        make("th", { scope: "row" }, "AB"[number]),
        cell(Math.round(rate).toLocaleString("en"), device),
        ...Object.keys(titles).map((flag) =>
          unmeasured.includes(flag) ? cell("–", "Not measured") : cell(
            percent(counts[flag] / samples),
            `${counts[flag]} of ${samples.toLocaleString("en")} outputs: ${
              intervals[flag].map(percent).join(" to ")
            }`,
          )
        ),
      )
    );
    const headings = ["", "Images a second", ...Object.values(titles)].map((title) =>
      make("th", { scope: "col" }, title)
    );
    this.element.replaceChildren(make("tr", {}, ...headings), ...rows);
  }
}
