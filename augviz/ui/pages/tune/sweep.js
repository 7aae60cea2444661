import { all, make, paint } from "../../shared/browser/dom.js";
import { showLead } from "./lead.js";

/** Shows a sweep's grid of previews. */
export class Sweep {
  #subject;

  /** @param {HTMLElement} panel */
  constructor(panel, page) {
    this.panel = panel;
    this.page = page;
    this.table = panel.querySelector("table");
  }

  async show({ ask, revision }) {
    const subject = JSON.stringify([ask, revision]);
    if (subject === this.#subject) return;
    this.#subject = subject;
    this.table.ariaBusy = "true";
    try {
      const { axes, hidesMixes, sheets } = await this.page.api.pictures("sweep", ask);
      const { cells, original } = await sheets;
      if (subject === this.#subject) {
        this.#conclude(axes, hidesMixes);
        this.#fill(axes, cells, original.bitmap, ask);
      }
      for (const { bitmap } of [cells, original]) bitmap.close();
    } catch ({ message }) {
      this.#subject = null;
      this.table.replaceChildren();
      this.page.warn(message);
    }
    if ([subject, null].includes(this.#subject)) this.table.ariaBusy = "false";
  }

  #conclude([down, across], hidesMixes) {
    showLead(this.panel, {
      sentence: "Click the strongest cell in which you still recognise every image.",
      lines: [
        `Your policy now has ${down.title} at ${down.value}, and ${across.title} at ${across.value}.`,
        `Every cell has the same images and draws.${
          hidesMixes ? " Mixes are left out of the pictures, and stay in your policy." : ""
        }`,
      ],
      button: ["Go on to the probe", () => this.page.act("open_view", { choice: "probe" })],
    });
  }

  #fill([down, across], sheet, bitmap, ask) {
    const focused = all(this.table, "button").findIndex((each) => each === document.activeElement);
    const cell = (row, column) => {
      const canvas = make("canvas", { className: sheet.height < 80 ? "av-coarse" : "" });
      paint(canvas, sheet, row * across.labels.length + column);
      const ariaLabel = `Adopt ${down.title} ${down.labels[row]}, ${across.title} ${
        across.labels[column]
      }`;
      const onclick = () => this.page.act("adopt_cell", { ...ask, row, column });
      return make(
        "td",
        {},
        make("button", {
          ariaLabel,
          onclick,
          ariaPressed: row === down.own && column === across.own,
        }, canvas),
      );
    };
    const heading = (label, scope) => make("th", { scope }, label);
    const corner = make(
      "td",
      { className: "av-corner" },
      make("span", {}, `${across.title} →`),
      make("span", {}, `${down.title} ↓`),
    );
    const source = make("canvas", { role: "img", ariaLabel: "The original" });
    paint(source, { bitmap, width: bitmap.width, height: bitmap.height }, 0);
    const original = make("td", { className: "av-original", rowSpan: down.labels.length }, source);
    this.table.replaceChildren(
      make(
        "tr",
        {},
        heading("Original", "col"),
        corner,
        ...across.labels.map((label) => heading(label, "col")),
      ),
      ...down.labels.map((label, row) =>
        make(
          "tr",
          {},
          ...(row ? [] : [original]),
          heading(label, "row"),
          ...across.labels.map((_, column) => cell(row, column)),
        )
      ),
    );
    this.table.style.maxWidth = `${
      170 + (across.labels.length + 1) * (16 + (224 * sheet.width) / sheet.height)
    }px`;
    this.table.querySelectorAll("button")[focused]?.focus();
  }
}
