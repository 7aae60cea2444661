import { Measured } from "./costs.js";
import { make, percent } from "./dom.js";

/** How A and B differ: in words at once, and in speed and faults once the grid is at rest. */
export class Versus extends Measured {
  #said;

  constructor(element, api) {
    super(element.querySelector("table"), api, "versus");
    this.list = element.querySelector("ul");
    this.element.append(make("caption", {}, "Speed and faults are measured once the grid is at rest."));
  }

  showDifferences(differences) {
    if (this.#said === (this.#said = JSON.stringify(differences))) return;
    const lines = !differences
      ? ["Pin this policy as A, then change it. Both get the same images and the same draws."]
      : differences.length ? differences : ["A and B are the same. Change B with the sliders or the editor below."];
    this.list.replaceChildren(...lines.map((line) => make("li", {}, line)));
    this.element.hidden = !differences;
  }

  measureSoon(revision) {
    if (!this.element.hidden) super.measureSoon(revision);
  }

  show({ sides, titles, device }) {
    const cell = (text, title) => make("td", { title }, text);
    const rows = sides.map(({ rate, samples, counts, intervals }, number) =>
      make(
        "tr",
        {},
        make("th", { scope: "row" }, "AB"[number]),
        cell(Math.round(rate).toLocaleString("en"), device),
        ...Object.keys(titles).map((flag) =>
          cell(percent(counts[flag] / samples), `${counts[flag]} of ${samples.toLocaleString("en")} outputs: ${intervals[flag].map(percent).join(" to ")}`),
        ),
      ),
    );
    const headings = ["", "Images a second", ...Object.values(titles)].map((title) => make("th", { scope: "col" }, title));
    this.element.replaceChildren(make("tr", {}, ...headings), ...rows);
  }
}
