import { all, finder, make, paint, restyle, write } from "../../shared/browser/dom.js";

const MOST_CLASSES = 12;
const SWAMPED = 1.25; // a class that gains this much is where the errors go
const NARROW = "(max-width: 1150px)";
const GROUPS = [
  ["harmful", "Destroys the label: training cannot win it back"],
  ["not_robust", "The judge is not yet robust to it"],
  ["harmless", "Makes no difference"],
];
const whole = (share) => `${Math.round(100 * share)}%`;
const spanned = ([share, low, high]) => `${whole(share)} (${whole(low)} to ${whole(high)})`;

/** A probe's heatmap, by strength and by class, and the images behind the chosen cell. */
export class Probe {
  #run;
  #chosen;

  /** @param {HTMLElement} panel */
  constructor(panel, page) {
    this.panel = panel;
    this.page = page;
    this.find = finder(panel);
  }

  show({ id, found, isRunning }) {
    if (found.is_stale) found.titles.policy = "Earlier policy";
    this.found = found;
    const [headline, note] = this.find("headline").children;
    const own = `${found.is_stale ? "The policy that you had then" : "Your policy"} keeps ${
      spanned(found.cells.policy[0].kept)
    } of that.`;
    write(
      headline,
      `${
        found.metric === "accuracy"
          ? `The judge is right on ${whole(found.accuracy)} of`
          : `Your model's ${found.metric} is ${whole(found.accuracy)} on`
      } ${found.images.toLocaleString("en")} clean held-out images. ${own}`,
    );
    write(note, `The judge: ${found.model} ${found.caveat}`);
    write(this.find("metric"), found.metric === "accuracy" ? "Accuracy" : found.metric);
    const offer = (words) =>
      make("button", { onclick: () => this.page.act("apply_remedy", { choice: words }) }, words);
    this.find("remedies").replaceChildren(
      make(
        "span",
        {},
        found.remedies.length
          ? "To consider:"
          : isRunning
          ? "Nothing harmful in your policy so far."
          : `No single op of your policy proved harmful. ${found.unmeasured}`,
      ),
      ...found.remedies.map(offer),
    );
    if (id === this.#run) return this.#drawHeat();
    this.#run = id;
    this.#choose({ name: "policy", strength: 0, class_name: null });
  }

  #choose(chosen) {
    this.#chosen = chosen;
    this.#drawHeat();
    this.#showFlipped(chosen).catch(({ message }) => this.page.warn(message));
  }

  /** Each row's classes are those at the chosen strength, so that a click moves the whole map. */
  #drawHeat() {
    const { cells, classes, strengths, titles } = this.found;
    const table = this.find("heat");
    if (cells[this.#chosen.name].length > 1 || this.level === undefined) {
      this.level = cells[this.#chosen.name].length > 1
        ? this.#chosen.strength
        : strengths.length - 1;
    }
    const shown = this.#classesShown();
    const rank = (name) => cells[name].at(-1).kept[0];
    const groups = GROUPS.map(([key, title]) => [title, this.found[key]]);
    const placed = new Set(["policy", ...groups.flatMap(([, names]) => names)]);
    groups.push(["Unclear", Object.keys(cells).filter((name) => !placed.has(name))]);
    const group = ([title, names]) =>
      make(
        "tbody",
        {},
        make(
          "tr",
          { className: "av-group" },
          make("th", { scope: "rowgroup", colSpan: strengths.length + shown.length + 3 }, title),
        ),
        ...names.toSorted((a, b) => rank(a) - rank(b)).map(row),
      );
    const row = (name) => {
      const own = cells[name];
      const strength = Math.min(this.level, own.length - 1);
      const { relearnt } = own.at(-1);
      const harm = own.findIndex(({ verdict }) => verdict === "harmful");
      const from = harm > 0 && own.at(-1).verdict === "harmful"
        ? make("small", {}, ` from ${strengths[harm].toLowerCase()}`)
        : "";
      return make(
        "tr",
        {},
        make("th", { scope: "row" }, titles[name]),
        ...own.map((cell, at) =>
          this.#cell(
            { name, strength: at, class_name: null },
            cell.kept,
            strengths.length / own.length,
          )
        ),
        make(
          "td",
          { className: "av-relearnt", title: relearnt ? spanned(relearnt) : "" },
          relearnt ? String(Math.round(100 * Math.min(1, relearnt[0]))) : "",
        ),
        make(
          "td",
          { className: `av-verdict av-${own.at(-1).verdict.replaceAll(" ", "-")}` },
          own.at(-1).verdict,
          from,
        ),
        ...shown.map((at) =>
          this.#cell({ name, strength, class_name: classes[at].name }, own[strength].by_class[at])
        ),
      );
    };
    const top = (label, colSpan) => make("th", { colSpan, scope: "colgroup" }, label);
    const column = (label, title = "") =>
      make("th", { scope: "col", title }, make("bdi", {}, label));
    const byClass = `${
      shown.length < classes.length ? `The ${shown.length} classes that lose most` : "By class"
    }, at ${strengths[this.level].toLowerCase()}`;
    const hadFocus = table.contains(document.activeElement);
    table.replaceChildren(
      make(
        "thead",
        {},
        make(
          "tr",
          {},
          make("td"),
          top("By strength", strengths.length),
          make("td", { colSpan: 2 }),
          top(byClass, shown.length),
        ),
        make(
          "tr",
          {},
          make("td"),
          ...strengths.map((name) => column(name)),
          column(this.found.metric === "accuracy" ? "Relearnt" : "", "Kept once trained on it"),
          make("td"),
          ...shown.map((at) =>
            column(
              classes[at].name,
              `${classes[at].name}: ${whole(classes[at].accuracy)} right of ${
                classes[at].images
              } clean images`,
            )
          ),
        ),
        make(
          "tr",
          {},
          make(
            "td",
            { colSpan: strengths.length + 3, className: "av-clean" },
            make("small", {}, "When clean"),
          ),
          ...shown.map((at) => make("td", {}, make("small", {}, whole(classes[at].accuracy)))),
        ),
      ),
      make("tbody", {}, row("policy")),
      ...groups.filter(([, names]) => names.length).map(group),
    );
    if (hadFocus) all(table, '[aria-pressed="true"]')[0]?.focus();
  }

  #classesShown() {
    const every = this.found.classes.map((_, at) => at);
    if (every.length <= MOST_CLASSES) return every;
    const kept = (at) =>
      Object.values(this.found.cells).reduce(
        (sum, row) => sum + (row.at(-1).by_class[at]?.[0] ?? 1),
        0,
      );
    return every.sort((a, b) => kept(a) - kept(b)).slice(0, MOST_CLASSES);
  }

  #cell(place, kept, colSpan = 1) {
    if (!kept) return make("td", { title: "No clean image of this class was right" }, "–");
    const title = `${this.#describe(place)}: ${spanned(kept)}`;
    const ariaPressed = Object.keys(place).every((key) => place[key] === this.#chosen[key]);
    const onclick = () => {
      this.#choose(place);
      if (matchMedia(NARROW).matches) this.find("flipped").scrollIntoView({ behavior: "smooth" });
    };
    const button = make(
      "button",
      { title, ariaLabel: title, ariaPressed, onclick },
      place.class_name && kept[0] > SWAMPED ? "↑" : String(Math.round(100 * kept[0])),
      make("i"),
    );
    const shares = {
      loss: Math.max(0, 1 - kept[0]),
      low: Math.min(kept[1], 1),
      high: Math.min(kept[2], 1),
    };
    restyle(button, shares);
    return make("td", { colSpan }, button);
  }

  #describe({ name, strength, class_name }) {
    const { cells, titles, strengths } = this.found;
    return [titles[name], cells[name].length > 1 && strengths[strength].toLowerCase(), class_name]
      .filter(Boolean).join(", ");
  }

  async #showFlipped(chosen) {
    const [title, note, list] = this.find("flipped").children;
    const cell = this.found.cells[chosen.name][chosen.strength];
    const at = this.found.classes.findIndex(({ name }) => name === chosen.class_name);
    const kept = at < 0 ? cell.kept : cell.by_class[at];
    const relearnt = at < 0 ? cell.relearnt : cell.relearnt_by_class?.[at];
    const again = relearnt
      ? ` Once trained on it, ${spanned(relearnt.map((end) => Math.min(1, end)))}.`
      : "";
    const figures = `${cell.values && `At ${cell.values}. `}Keeps ${spanned(kept)}.${again}${
      chosen.class_name === null && cell.lost_classes.length
        ? ` Loses most of: ${cell.lost_classes.slice(0, 8).join(", ")}.`
        : ""
    }`;
    write(title, this.#describe(chosen));
    write(note, `${figures} Finding the images…`);
    list.ariaBusy = "true";
    const { tiles, count, sheets: decoding } = await this.page.api.pictures("flipped", chosen);
    const sheets = await decoding;
    if (chosen !== this.#chosen) return;
    const first = count > tiles.length ? ` The first ${tiles.length}:` : "";
    write(
      note,
      `${figures} ${
        count ? `${count} went from right to wrong.${first}` : "None went from right to wrong."
      }`,
    );
    list.replaceChildren(...tiles.map((tile, index) => this.#tile(chosen, tile, index, sheets)));
    list.ariaBusy = "false";
  }

  #tile(chosen, { row, name, is, taken_for }, index, { before, after }) {
    const canvases = [before, after].map((sheet) => {
      const canvas = make("canvas", { className: sheet.height < 80 ? "av-coarse" : "" });
      paint(canvas, sheet, index);
      return canvas;
    });
    const onclick = () => this.page.act("inspect_flipped", { ...chosen, row }, "inspect");
    const words = is ? `${is} → ${taken_for}` : taken_for;
    return make(
      "li",
      {},
      make(
        "button",
        { onclick, title: `Inspect ${name}`, ariaLabel: `Inspect ${name}` },
        ...canvases,
      ),
      make("p", { title: words }, words),
    );
  }
}
