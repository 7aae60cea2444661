import { all, finder, make, restyle, write } from "../../shared/browser/dom.js";
import { drawCurves, drawScatter } from "./charts.js";
import { showLead } from "./lead.js";

const COLOURS = ["#6f68f2", "#e8590c", "#12a594", "#d6409f", "#c29a00", "#3e9bed", "#64a30d"];
const counted = (count, noun, ending = "s") => `${count} ${noun}${count === 1 ? "" : ending}`;
const tenths = (share) => (100 * share).toFixed(1);

/** A search's verdict, leaderboard and charts. */
export class Search {
  #shown;
  #name;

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

  show({ found, stored = [], isRunning }) {
    const subject = JSON.stringify([found, stored, isRunning]);
    if (subject === this.#shown) return;
    this.#shown = subject;
    this.#list(stored, Boolean(found));
    if (!found) return;
    this.#name = found.name;
    this.#conclude(found, stored.find(({ isShown }) => isShown), isRunning);
    write(this.find("statistics-words"), `${isRunning ? "" : found.verdict} ${found.caveat}`);
    const colours = [...COLOURS];
    const entries = found.entries.map((entry, place) => ({
      ...entry,
      isRecommended: !isRunning && entry.key === found.recommended,
      colour: place < 2 || entry.test || entry.kind !== "searched" ? colours.shift() : undefined,
    }));
    const heads = ["Policy", "Validation", "Test, with its 95% interval", ""];
    // The rest are proposals that did not reach the finals.
    const isMain = ({ colour, isRecommended, is_own }) => colour || isRecommended || is_own;
    const others = entries.filter((entry) => !isMain(entry));
    this.find("others").hidden = !others.length;
    write(this.find("others").firstElementChild, counted(others.length, "more proposal"));
    this.find("other-rows").replaceChildren(
      make("tbody", {}, ...others.map((entry) => this.#row(entry, entries))),
    );
    this.find("board").replaceChildren(
      make("thead", {}, make("tr", {}, ...heads.map((name) => make("th", { scope: "col" }, name)))),
      make("tbody", {}, ...entries.filter(isMain).map((entry) => this.#row(entry, entries))),
    );
    this.panel.querySelector('[data-chart="curves"] div').replaceChildren(
      drawCurves(entries.filter(isMain)),
    );
    this.panel.querySelector('[data-chart="scatter"] div').replaceChildren(drawScatter(entries));
  }

  #conclude(found, stored, isRunning) {
    const best = found.entries.find(({ key }) => key === found.recommended);
    const how = `Judged by ${found.judge} at ${found.size.join("×")}, with ${
      counted(found.epochs, "epoch")
    } in each of ${counted(found.trainings, "training")}.`;
    /** @type {any[]} */
    const lines = [stored ? `${how} Last run on ${stored.when}.` : how];
    if (stored?.canContinue && !stored.isUnderJudge) {
      const onclick = () => this.page.act("use_settings", { choice: found.name });
      lines.push([
        "The Judge menu has other settings now, so Run search would not continue this one.",
        make("button", { onclick }, "Use these settings"),
      ]);
    }
    if (isRunning) {
      const sentence = "The search is running, and its conclusion comes after the finals.";
      return showLead(this.panel, { sentence, lines });
    }
    if (best.is_own) lines.unshift("That is the policy that you have now.");
    showLead(this.panel, {
      sentence: found.conclusion,
      lines,
      warnings: found.notes,
      button: found.is_worth_adopting && [`Use “${best.name}”`, () => this.#adopt(best.key)],
    });
  }

  #adopt(key) {
    this.page.act("adopt_entry", { choice: key, search: this.#name });
  }

  /** @param {boolean} isAnyShown */
  #list(stored, isAnyShown) {
    const fold = this.find("stored");
    fold.hidden = !stored.length;
    fold.open ||= !isAnyShown && stored.length > 0;
    this.find("none-yet").hidden = isAnyShown || !stored.length;
    write(
      fold.firstElementChild,
      `${counted(stored.length, "stored search", "es")} of these images`,
    );
    const row = ({ name, judge, size, epochs, trainings, when, isShown, hasEarlierSplit }) => {
      const onclick = () => this.page.act("open_search", { choice: name });
      const ariaLabel = isShown ? null : `Open the search by ${judge} at ${size}, of ${when}`;
      const split = hasEarlierSplit ? "Earlier split" : "Current split";
      return make(
        "tr",
        {},
        ...[judge, size, epochs, trainings, when, split].map((text) => make("td", {}, `${text}`)),
        make(
          "td",
          {},
          make("button", { onclick, ariaLabel, disabled: isShown }, isShown ? "Shown" : "Open"),
        ),
      );
    };
    fold.querySelector("tbody").replaceChildren(...stored.map(row));
  }

  #row({ key, name, words, colour, validation, test, is_own, is_pruned, isRecommended }, entries) {
    const adopt = make("button", {
      disabled: is_own,
      ariaLabel: is_own ? null : `Adopt ${name}`,
      onclick: () => this.#adopt(key),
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
        : make("td", {}, make("small", {}, is_pruned ? "Stopped early" : "Not in the finals")),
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
