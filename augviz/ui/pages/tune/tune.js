import { Api } from "../../shared/browser/api.js";
import { all, finder, write } from "../../shared/browser/dom.js";
import { limitUploads } from "../../shared/browser/streamlit.js";
import { Match } from "./match/match.js";
import { Probe } from "./probe.js";
import { Search } from "./search.js";
import { Sweep } from "./sweep.js";

const POLL_MS = 1200;

/** The Tune page. It polls the server for the state of a probe or a search while one runs. */
export default class Tune {
  #timer;
  #turn = 0;
  #closing = new AbortController();

  /** @param {HTMLElement} root */
  constructor(root, data) {
    this.root = root;
    this.find = finder(root);
    this.api = new Api(data.api);
    const page = {
      api: this.api,
      warn: (message) => this.#warn(message),
      act: (action, ask, then = "changed") =>
        this.api.json(action, ask).then(
          () => this.trigger(then, true),
          ({ message }) => this.#warn(message),
        ),
    };
    limitUploads(data.uploads, this.#closing.signal);
    const panel = (name) => all(root, `[data-level="${name}"]`)[0];
    this.levels = {
      sweep: new Sweep(panel("sweep"), page),
      match: new Match(panel("match"), page),
      probe: new Probe(panel("probe"), page),
      search: new Search(panel("search"), page),
    };
  }

  update(data, trigger) {
    this.data = data;
    this.trigger = trigger;
    for (const [name, level] of Object.entries(this.levels)) {
      level.panel.hidden = name !== data.level;
    }
    if ("isRunning" in data) return this.#poll();
    this.#stopPolling();
    this.#showRun({});
    if (data.level) this.levels[data.level].show(data, data);
  }

  close() {
    this.#stopPolling();
    this.#closing.abort();
  }

  #stopPolling() {
    clearTimeout(this.#timer);
    this.#turn++;
  }

  async #poll() {
    this.#stopPolling();
    const [turn, level] = [this.#turn, this.levels[this.data.level]];
    const state = await this.api.json(`${this.data.level}_state`).catch(({ message }) => ({
      error: message,
      isRunning: this.data.isRunning,
    }));
    if (turn !== this.#turn) return;
    this.#showRun(state);
    level.panel.querySelector(".av-welcome").hidden = Boolean(state.found);
    level.panel.querySelector(".av-found").hidden = !state.found;
    level.show(state, this.data);
    if (state.isRunning) this.#timer = setTimeout(() => this.#poll(), POLL_MS);
    // Run turns into Cancel and back, also when another tab has started or stopped the work.
    if (Boolean(state.isRunning) !== this.data.isRunning) this.trigger("changed", true);
  }

  #showRun(state) {
    const { isRunning, isCancelled, doing, share, error, found } = state;
    const run = this.find("run");
    const [text, bar] = run.children;
    run.hidden = !(isRunning || isCancelled);
    bar.hidden = !isRunning;
    bar.value = share ?? 0;
    write(
      text,
      isRunning
        ? `${doing ?? "Running"}.`
        : `Cancelled.${
          found?.entries ? " What had finished is kept, and Continue search goes on from it." : ""
        }`,
    );
    this.root.ariaBusy = String(Boolean(isRunning));
    this.#warn(error ?? "");
  }

  #warn(message) {
    const caveat = this.find("caveat");
    write(caveat, message);
    caveat.hidden = !message;
  }
}
