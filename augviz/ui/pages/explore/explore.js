import { make, restyle, write } from "../../shared/browser/dom.js";
import { limitUploads } from "../../shared/browser/streamlit.js";
import { Measured } from "../../shared/stage/measured.js";
import { Stage } from "../../shared/stage/stage.js";

const MOST_COSTS = 6;

export default class Explore extends Stage {
  #closing = new AbortController();

  /** @param {HTMLElement} root */
  constructor(root, data) {
    super(root, data);
    this.strip = new Costs(root.querySelector(".av-costs"), this.api, "costs");
    const limit = limitUploads(data.uploads), { signal } = this.#closing;
    for (const kind of ["change", "drop"]) addEventListener(kind, limit, { capture: true, signal });
  }

  close() {
    this.#closing.abort();
    super.close();
  }
}

/** What the dearest steps cost. Timings has them all. */
class Costs extends Measured {
  expire() {
    super.expire();
    write(this.element.querySelector("span"), "measuring once the grid is at rest…");
  }

  show({ rows, device, batch_size, images_per_second }) {
    const rate = Math.round(images_per_second).toLocaleString("en");
    write(this.element.querySelector("b"), `${rate} images a second`);
    write(
      this.element.querySelector("span"),
      `${device} · ${rows[0].median_ms.toFixed(1)} ms a batch of ${batch_size}`,
    );
    const every = rows.filter((row) => ["fit", "step"].includes(row.kind));
    const dearest = every.toSorted((a, b) => b.own_ms - a.own_ms).slice(0, MOST_COSTS);
    const steps = every.filter((step) => dearest.includes(step));
    const longest = Math.max(...steps.map((step) => step.own_ms), 0.001);
    const items = steps.map(({ title, own_ms }) => {
      const bar = make("i");
      restyle(bar, { share: own_ms / longest });
      const cost = make("em", {}, own_ms < 0.1 ? "<0.1 ms" : `${own_ms.toFixed(1)} ms`);
      const tip = `What ${title} alone adds to a batch. The parts need not add up to the whole.`;
      return make("li", { title: tip }, make("span", {}, title), cost, bar);
    });
    this.element.querySelector("ol").replaceChildren(...items);
  }
}
