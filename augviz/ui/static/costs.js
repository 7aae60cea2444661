import { make, write } from "./dom.js";

const REST_MS = 900;

/** The strip of per-step costs. It measures only at rest, and the server gives way to any frame. */
export class Costs {
  #timer;
  #turn = 0;
  #measured;

  constructor(element, api) {
    Object.assign(this, { element, api });
  }

  /** The policy is changing, so what is shown no longer holds. */
  expire() {
    this.stop();
    this.#measured = undefined;
    this.element.classList.add("av-stale");
    write(this.element.querySelector("span"), "measuring once the grid is at rest…");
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
      const report = await this.api.json("costs").catch(() => null); // the grid reports any fault
      if (!report || turn !== this.#turn) return;
      if (report.busy) return this.measureSoon(revision);
      this.#measured = revision;
      this.#show(report);
    }, REST_MS);
  }

  #show({ rows, device, batch_size, images_per_second }) {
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
    this.element.classList.remove("av-stale");
  }
}
