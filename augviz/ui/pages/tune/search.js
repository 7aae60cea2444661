import { all, finder, make, restyle, write } from "../../shared/browser/dom.js";
import { drawCurves, drawScatter } from "./charts.js";

const COLOURS = ["#6f68f2", "#e8590c", "#12a594", "#d6409f", "#c29a00", "#3e9bed", "#64a30d"];
const tenths = (share) => (100 * share).toFixed(1);

/** A search's verdict, leaderboard and charts. */
export class Search {
  #shown;

  /** @param {HTMLElement} panel */
  constructor(panel, page) {
    this.panel = panel;
    this.page = page;
    this.find = finder(panel);
    // A row, its curve and its dot light up together.
    const light = ({ target }) => {
      const key = target.closest("[data-key]")?.dataset.key;
      for (const each of all(panel, "[data-key]")) {
        each.classList.toggle("av-lit", each.dataset.key === key);
      }
    };
    for (const event of ["pointerover", "focusin"]) panel.addEventListener(event, light);
  }

  show({ found, isRunning }) {
    const subject = JSON.stringify([found, isRunning]);
    if (subject === this.#shown) return;
    this.#shown = subject;
    const [headline, note] = this.find("headline").children;
    write(
      headline,
      isRunning
        ? `${found.trainings} training${
          found.trainings === 1 ? "" : "s"
        } so far. The verdict comes after the finals.`
        : found.verdict,
    );
    write(note, `The judge: ${found.judge}. ${found.caveat}`);
    const colours = [...COLOURS];
    const entries = found.entries.map((entry, place) => ({
      ...entry,
      isRecommended: !isRunning && entry.key === found.recommended,
      colour: place < 2 || entry.test || entry.kind !== "searched" ? colours.shift() : undefined,
    }));
    const heads = [
      "Policy",
      "Validation",
      "Test, with its 95% interval",
      "Affinity",
      "Diversity",
      "",
    ];
    this.find("board").replaceChildren(
      make("thead", {}, make("tr", {}, ...heads.map((name) => make("th", { scope: "col" }, name)))),
      make("tbody", {}, ...entries.map((entry) => this.#row(entry, entries))),
    );
    this.panel.querySelector('[data-chart="curves"] div').replaceChildren(drawCurves(entries));
    this.panel.querySelector('[data-chart="scatter"] div').replaceChildren(drawScatter(entries));
  }

  #row(
    {
      key,
      name,
      words,
      colour,
      validation,
      test,
      affinity,
      diversity,
      is_own,
      is_pruned,
      isRecommended,
    },
    entries,
  ) {
    const adopt = make("button", {
      disabled: is_own,
      ariaLabel: is_own ? null : `Adopt ${name}`,
      onclick: () => this.page.act("adopt_entry", { choice: key }),
    }, is_own ? "In use" : "Adopt");
    const row = make(
      "tr",
      { className: is_pruned ? "av-pruned" : "" },
      make(
        "th",
        { scope: "row" },
        make("b", {}, name, isRecommended ? " · recommended" : ""),
        make("small", {}, words),
      ),
      make("td", {}, `${tenths(validation)}%`),
      test
        ? this.#test(test, entries)
        : make("td", {}, make("small", {}, is_pruned ? "pruned" : "")),
      make("td", {}, affinity === null ? "" : `${Math.round(100 * affinity)}%`),
      make("td", {}, diversity?.toFixed(2) ?? ""),
      make("td", {}, adopt),
    );
    row.dataset.key = key;
    if (colour) row.style.setProperty("--tint", colour);
    return row;
  }

  #test({ mean, low, high, seeds }, entries) {
    const ends = entries.flatMap(({ test }) => (test ? [test.low, test.high] : []));
    const [least, most] = [Math.min(...ends), Math.max(...ends)];
    const bar = make("i");
    const place = (share) => (share - least) / (most - least || 1);
    restyle(bar, { mean: place(mean), low: place(low), high: place(high) });
    return make(
      "td",
      { title: `Seeds: ${seeds.map(tenths).join(", ")}` },
      make("b", {}, `${tenths(mean)}%`),
      make("small", {}, ` ${tenths(low)} to ${tenths(high)}, ${seeds.length} seeds`),
      bar,
    );
  }
}
