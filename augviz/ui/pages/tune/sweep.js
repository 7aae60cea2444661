import { all, make, paint } from "../../shared/browser/dom.js";

/** The contact sheet. */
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
      const { axes, sheets } = await this.page.api.pictures("sweep", ask);
      const { cells } = await sheets;
      if (subject === this.#subject) this.#fill(axes, cells, ask);
      cells.bitmap.close();
    } catch ({ message }) {
      this.#subject = null;
      this.table.replaceChildren();
      this.page.warn(message);
    }
    if ([subject, null].includes(this.#subject)) this.table.ariaBusy = "false";
  }

  #fill([down, across], sheet, ask) {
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
    this.table.replaceChildren(
      make("tr", {}, corner, ...across.labels.map((label) => heading(label, "col"))),
      ...down.labels.map((label, row) =>
        make(
          "tr",
          {},
          heading(label, "row"),
          ...across.labels.map((_, column) => cell(row, column)),
        )
      ),
    );
    this.table.style.maxWidth = `${
      170 + across.labels.length * (16 + (150 * sheet.width) / sheet.height)
    }px`;
    this.table.querySelectorAll("button")[focused]?.focus();
  }
}
