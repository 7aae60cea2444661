import { Api } from "../../shared/browser/api.js";
import { finder, make, percent, write } from "../../shared/browser/dom.js";
import { showDrawn } from "./drawn.js";
import { Findings } from "./findings.js";
import { Gallery } from "./gallery.js";
import { showTables } from "./tables.js";

const POLL_MS = 700;
const CHOSEN = "augviz-audit-flag";
const WHY_UNMEASURED = { object_lost: "no labels in use", class_lost: "run a probe first" };
const ANY = { name: "faulty", title: "Any fault", rule: "Any of the next six" };
const WELCOME = "If a fault hits 1% of samples, a grid of 12 misses it nine times in ten. " +
  "An audit augments every image several times, to show how often each fault happens, and why.";

/** The Audit page's results. It polls the server while the audit runs. */
export default class Audit {
  #flag = sessionStorage.getItem(CHOSEN) ?? ANY.name;
  #figures = null;
  #timer;
  #turn = 0;

  /** @param {HTMLElement} root */
  constructor(root, data) {
    this.find = finder(root);
    this.root = root;
    this.api = new Api(data.api);
    this.findings = new Findings(this.find("findings"), this.api);
    this.gallery = new Gallery(this.find("gallery"), this.find("answer"), this.api, {
      onChosen: () => this.trigger("inspect", true),
      onFailure: (message) => this.#warn(message),
    });
  }

  update(data, trigger) {
    this.data = data;
    this.trigger = trigger;
    this.#poll();
  }

  close() {
    clearTimeout(this.#timer);
    this.#turn++;
  }

  async #poll() {
    this.close();
    const turn = this.#turn;
    const figures = await this.api.json("figures").catch(({ message }) => this.#warn(message));
    if (turn !== this.#turn || figures === undefined) return;
    this.#figures = figures;
    this.#show();
    if (figures?.isRunning) this.#timer = setTimeout(() => this.#poll(), POLL_MS);
    // rerun, so that Stop turns back into Run
    else if (this.data.run?.isRunning) this.trigger("changed", true);
  }

  #show() {
    const figures = this.#figures;
    this.root.ariaBusy = String(Boolean(figures?.isRunning));
    this.#showProgress(figures);
    this.#warn(
      [figures?.error, this.data.stale, ...(figures?.notes ?? [])].filter(Boolean).join(" "),
    );
    this.findings.show(this.data.run?.id, figures).catch(({ message }) => this.#warn(message));
    this.#showFlags(figures?.samples ? figures : null);
    this.find("results").hidden = !figures?.samples;
    if (!figures?.samples) return;
    showTables(this.root, figures, this.#flag);
    showDrawn(this.find("drawn"), figures);
    this.gallery.show(this.data.run?.id, this.#flag, figures);
  }

  #showProgress(figures) {
    const [text, bar] = this.find("progress").children;
    bar.hidden = !figures?.isRunning;
    if (!figures) return write(text, WELCOME);
    const { samples, planned, images, draws, seed, complete, isRunning } = figures;
    const [done, all, sources, each] = [samples, planned, images, draws].map((count) =>
      count.toLocaleString("en")
    );
    const state = complete
      ? `${done} outputs`
      : `${isRunning ? "" : "Stopped at "}${done} of ${all} outputs`;
    const scope = `${each} draw${draws === 1 ? "" : "s"} of ${
      images === 1 ? "one image" : `each of ${sources} images`
    }, seed ${seed}`;
    write(text, isRunning && !samples ? "Reading images…" : `${state}: ${scope}.`);
    Object.assign(bar, { max: planned || 1, value: samples });
  }

  /** Update the flags' cards in place. Rebuilding them would lose a click during a run. */
  #showFlags(figures) {
    const flags = [ANY, ...this.data.flags];
    const element = this.find("flags");
    if (!element.firstChild) element.append(...flags.map(({ name }) => this.#card(name)));
    flags.forEach(({ name, title, rule, measure }, index) => {
      const card = element.children[index];
      const isJudged = figures && !figures.unmeasured.includes(name);
      const [low, high] = figures?.intervals[name] ?? [];
      const threshold = (figures ?? this.data).thresholds[name];
      const count = figures?.counts[name];
      const unmeasured = WHY_UNMEASURED[name] ?? "not measured";
      const lines = [
        title,
        isJudged ? percent(count / figures.samples) : "–",
        isJudged
          ? `${percent(low)} to ${percent(high)} · ${count.toLocaleString("en")}`
          : figures
          ? unmeasured
          : "",
        rule ?? `${threshold < 1 ? "At least " : ""}${percent(threshold)} ${measure}`,
      ];
      lines.forEach((line, place) => write(card.children[place], line));
      card.disabled = !figures;
      card.ariaPressed = String(Boolean(figures) && name === this.#flag);
      card.classList.toggle("av-raised", count > 0 && name !== "unchanged");
    });
  }

  #card(name) {
    const onclick = () => {
      sessionStorage.setItem(CHOSEN, this.#flag = name);
      this.#show();
    };
    return make(
      "button",
      { onclick },
      make("span"),
      make("b"),
      make("span", { title: "The 95% interval, and the count" }),
      make("small"),
    );
  }

  #warn(message) {
    write(this.find("caveat"), message);
    this.find("caveat").hidden = !message;
  }
}
