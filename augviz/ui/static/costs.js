import { make, write } from "./dom.js";

const REST_MS = 900;

/** A strip of figures. It measures only at rest, and the server gives way to any frame. */
export class Measured {
  #timer;
  #turn = 0;
  #measured;

  constructor(element, api, action) {
    Object.assign(this, { element, api, action });
  }

  /** The policy is changing, so what is shown no longer holds. */
  expire() {
    this.stop();
    this.#measured = undefined;
    this.element.classList.add("av-stale");
  }

  stop() {
    clearTimeout(this.#timer);
    this.#turn++;
  }

  measureSoon(revision) {
    if (revision === this.#measured) return;
    this.expire();
    const turn = this.#turn;
    this.#timer = setTimeout(async () => {
      const report = await this.api.json(this.action).catch(() => null); // the grid reports any fault
      if (!report || turn !== this.#turn) return;
      if (report.busy) return this.measureSoon(revision);
      this.#measured = revision;
      this.show(report);
      this.element.classList.remove("av-stale");
    }, REST_MS);
  }
}

/** What each step costs. */
export class Costs extends Measured {
  constructor(element, api) {
    super(element, api, "costs");
  }

  expire() {
    super.expire();
    write(this.element.querySelector("span"), "measuring once the grid is at rest…");
  }

  show({ rows, device, batch_size, images_per_second }) {
    const rate = Math.round(images_per_second).toLocaleString("en");
    write(this.element.querySelector("b"), `${rate} images a second`);
    write(this.element.querySelector("span"), `${device} · ${rows[0].median_ms.toFixed(1)} ms a batch of ${batch_size}`);
    const steps = rows.filter((row) => row.kind === "step");
    const longest = Math.max(...steps.map((step) => step.own_ms), 0.001);
    const items = steps.map(({ title, own_ms }) => {
      const bar = make("i");
      bar.style.setProperty("--share", own_ms / longest);
      const cost = make("em", {}, own_ms < 0.1 ? "<0.1 ms" : `${own_ms.toFixed(1)} ms`);
      const tip = `What ${title} alone adds to a batch. The parts need not add up to the whole.`;
      return make("li", { title: tip }, make("span", {}, title), cost, bar);
    });
    this.element.querySelector("ol").replaceChildren(...items);
  }
}
