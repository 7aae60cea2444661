import { all, finder, make, paint, restyle, write } from "../../shared/browser/dom.js";
import { showLead } from "./lead.js";

const MOST_CLASSES = 12;
const SWAMPED = 1.25; // a class that gains this much is where the errors go
const NARROW = "(max-width: 1150px)";
const OPEN_AT_FIRST = ["harmful", "maybe harmful"];
const whole = (share) => `${Math.round(100 * share)}%`;
const spanned = ([share, low, high]) => `${whole(share)} (${whole(low)} to ${whole(high)})`;
const sentence = (words) => `${words[0].toUpperCase()}${words.slice(1)}.`;

/** The chosen cell. It outlives the page, so that returning from Inspect shows the same cell. */
const place = { run: undefined, chosen: undefined, folds: new Map() };

/** Shows a probe's conclusion, its ops with the worst first, and the chosen cell's images. */
export class Probe {
  #drawn;
  #pictured;

  /** @param {HTMLElement} panel */
  constructor(panel, page) {
    this.panel = panel;
    this.page = page;
    this.find = finder(panel);
    this.#remember(this.find("by-class"), "classes", false);
  }

  show({ id, found, isRunning }) {
    const subject = JSON.stringify([id, found, isRunning]);
    if (!found || subject === this.#drawn) return;
    this.#drawn = subject;
    if (found.is_stale) found.titles.policy = "Earlier policy";
    this.found = found;
    if (id !== place.run || !found.cells[place.chosen?.name]?.[place.chosen.strength]) {
      Object.assign(place, { run: id, chosen: { name: "policy", strength: 0, class_name: null } });
    }
    this.#conclude(isRunning);
    this.#choose(place.chosen);
  }

  #conclude(isRunning) {
    const { conclusion, verdict, reasons, remedies, next_step, doubts, metric, model } = this.found;
    const apply = (chosen) => () =>
      this.page.act("apply_remedies", { remedies: chosen.map(({ key, words }) => [key, words]) });
    const needed = remedies.filter(({ is_needed }) => is_needed);
    const buttons = {
      fix: [
        needed.length > 1 ? `Fix these ${needed.length} steps` : needed[0]?.words,
        apply(needed),
      ],
      search: !isRunning &&
        ["Go on to the search", () => this.page.act("open_view", { choice: "search" })],
    };
    const line = (remedy) =>
      remedy === needed[0] && needed.length === 1
        ? remedy.reason
        : [remedy.reason, make("button", { onclick: apply([remedy]) }, remedy.words)];
    showLead(this.panel, {
      sentence: conclusion,
      verdict,
      lines: [...remedies.map(line), ...reasons],
      note: [`The judge: ${model}`, ...doubts].join(" "),
      button: buttons[next_step],
    });
    const { accuracy, images, caveat } = this.found;
    const score = metric === "accuracy"
      ? `The judge is right on ${whole(accuracy)} of`
      : `Your model's ${metric} is ${whole(accuracy)} on`;
    this.find("method").replaceChildren(
      ...[
        `${score} ${images.toLocaleString("en")} clean held-out images.`,
        caveat,
      ].map((words) => make("p", {}, words)),
    );
    write(this.find("metric"), metric);
  }

  #choose(chosen) {
    place.chosen = chosen;
    const focused = this.panel.contains(document.activeElement) && document.activeElement.ariaLabel;
    this.#drawOps();
    this.#drawClasses();
    if (focused) all(this.panel, "button").find((each) => each.ariaLabel === focused)?.focus();
    if (chosen === this.#pictured) return;
    this.#pictured = chosen;
    this.#showFlipped(chosen).catch(({ message }) => this.page.warn(message));
  }

  #remember(fold, key, isOpenAtFirst) {
    fold.open = place.folds.get(key) ?? isOpenAtFirst;
    fold.firstElementChild.onclick = () => place.folds.set(key, !fold.open);
    return fold;
  }

  #drawOps() {
    const { cells, groups, titles, worst } = this.found;
    const row = (name) => {
      const own = cells[name];
      const { becomes, finding, lost_classes } = own[worst[name]];
      const isOfClasses = Object.keys(becomes).length || lost_classes.length;
      const cell = ({ kept, values }, strength) =>
        this.#cell({ name, strength, class_name: null }, kept, values);
      return make(
        "li",
        {},
        make("b", {}, titles[name]),
        make("div", {}, ...own.map(cell)),
        isOfClasses ? make("small", {}, sentence(finding)) : "",
      );
    };
    const group = ({ verdict, heading, ops }, number) => {
      const [title, meaning] = heading.split(": ");
      const summary = make(
        "summary",
        {},
        make("b", { className: `av-${verdict.replaceAll(" ", "-")}` }, `${title} (${ops.length})`),
        make("small", {}, sentence(meaning)),
      );
      const fold = make("details", {}, summary, make("ul", {}, ...ops.map(row)));
      const isOpen = OPEN_AT_FIRST.includes(verdict) || (!number && ops.length < 9);
      return this.#remember(fold, verdict, isOpen);
    };
    this.find("ops").replaceChildren(make("ul", {}, row("policy")), ...groups.map(group));
  }

  /** Each op is shown at the strength that has its worst verdict. */
  #drawClasses() {
    const { cells, classes, groups, titles, worst } = this.found;
    const kept = (at) =>
      Object.values(cells).reduce((sum, row) => sum + (row.at(-1).by_class[at]?.[0] ?? 1), 0);
    const shown = [...classes.keys()];
    const isCut = shown.length > MOST_CLASSES;
    if (isCut) shown.sort((a, b) => kept(a) - kept(b)).splice(MOST_CLASSES);
    this.find("cut").hidden = !isCut;
    const column = (at) => {
      const { name, accuracy, images } = classes[at];
      const title = `${name}: ${whole(accuracy)} right of ${images} clean images`;
      return make("th", { scope: "col", title }, make("bdi", {}, name));
    };
    const row = (name) => {
      const strength = worst[name];
      const cell = (at) =>
        this.#cell(
          { name, strength, class_name: classes[at].name },
          cells[name][strength].by_class[at],
        );
      return make(
        "tr",
        {},
        make("th", { scope: "row" }, titles[name]),
        ...shown.map((at) => make("td", {}, cell(at))),
      );
    };
    this.find("heat").replaceChildren(
      make("tr", {}, make("td"), ...shown.map(column)),
      ...["policy", ...groups.flatMap(({ ops }) => ops)].map(row),
    );
  }

  #cell(own, kept, values = "") {
    if (!kept) return make("span", { title: "No clean image of this class was right" }, "–");
    const title = `${this.#describe(own)}: ${spanned(kept)}`;
    const ariaPressed = Object.keys(own).every((key) => own[key] === place.chosen[key]);
    const onclick = () => {
      this.#choose(own);
      if (matchMedia(NARROW).matches) this.find("flipped").scrollIntoView({ behavior: "smooth" });
    };
    const button = make(
      "button",
      { className: "av-kept", title, ariaLabel: title, ariaPressed, onclick },
      make("b", {}, own.class_name && kept[0] > SWAMPED ? "↑" : whole(kept[0])),
      values && make("span", {}, values),
    );
    restyle(button, { loss: Math.max(0, 1 - kept[0]) });
    return button;
  }

  #describe({ name, strength, class_name }) {
    const { cells, titles } = this.found;
    return [titles[name], cells[name][strength].values, class_name].filter(Boolean).join(", ");
  }

  async #showFlipped(chosen) {
    const [title, note, list] = this.find("flipped").children;
    const cell = this.found.cells[chosen.name][chosen.strength];
    const at = this.found.classes.findIndex(({ name }) => name === chosen.class_name);
    const kept = at < 0 ? cell.kept : cell.by_class[at];
    const relearnt = at < 0 ? cell.relearnt : cell.relearnt_by_class?.[at];
    const again = relearnt
      ? ` After training on it, it keeps ${spanned(relearnt.map((end) => Math.min(1, end)))}.`
      : "";
    const figures = `The judge keeps ${spanned(kept)}.${again}${
      at < 0 ? ` Verdict: ${cell.verdict}.` : ""
    }${
      Object.keys(cell.becomes).length ? " Images change class, whatever training wins back." : ""
    }`;
    write(title, this.#describe(chosen));
    write(note, `${figures} Finding the images…`);
    list.ariaBusy = "true";
    const { tiles, count, sheets: decoding } = await this.page.api.pictures("flipped", chosen);
    const sheets = await decoding;
    if (chosen !== place.chosen) return;
    const images = count
      ? `${count} image${count === 1 ? "" : "s"} went from right to wrong. Click one to inspect it.`
      : "No image went from right to wrong.";
    write(note, `${figures} ${images}`);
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
