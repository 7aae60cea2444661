const REST_MS = 900;

/** A strip of figures. It measures only at rest, and the server gives way to any frame. */
export class Measured {
  #timer;
  #turn = 0;
  #measured;

  /**
   * @param {HTMLElement} element
   * @param {import("../browser/api.js").Api} api
   * @param {string} action
   */
  constructor(element, api, action) {
    this.element = element;
    this.api = api;
    this.action = action;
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

  /** Each kind of strip shows its own report. */
  show(_report) {}

  /** A strip may say something of each frame at once. */
  showFrame(_frame) {}

  /** @param {object} [_view] On which a strip's figures may depend too. */
  measureSoon(revision, _view) {
    this.#measure(revision);
  }

  #measure(revision) {
    if (revision === this.#measured) return;
    this.expire();
    const turn = this.#turn;
    this.#timer = setTimeout(async () => {
      const report = await this.api.json(this.action).catch(() => null); // the grid reports any fault
      if (!report || turn !== this.#turn) return;
      if (report.busy) return this.#measure(revision);
      this.#measured = revision;
      this.show(report);
      this.element.classList.remove("av-stale");
    }, REST_MS);
  }
}
