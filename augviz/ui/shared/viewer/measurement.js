const REST_MS = 900;

/**
 * The base class of a display of measured figures, such as the policy's speed. It measures only
 * when editing has paused, and retries if the server is busy drawing a grid.
 */
export class Measurement {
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

  /** Mark the figures as out of date, because the policy is changing. */
  expire() {
    this.stop();
    this.#measured = undefined;
    this.element.classList.add("av-stale");
  }

  stop() {
    clearTimeout(this.#timer);
    this.#turn++;
  }

  /** Subclasses override this to show the server's report. */
  show(_report) {}

  /** Subclasses may override this to show something about every frame. */
  showFrame(_frame) {}

  /** @param {object} [_view] The view settings, on which the figures may also depend. */
  measureSoon(revision, _view) {
    this.#measure(revision);
  }

  #measure(revision) {
    if (revision === this.#measured) return;
    this.expire();
    const turn = this.#turn;
    this.#timer = setTimeout(async () => {
      // The grid reports any error.
      const report = await this.api.json(this.action).catch(() => null);
      if (!report || turn !== this.#turn) return;
      if (report.busy) return this.#measure(revision);
      this.#measured = revision;
      this.show(report);
      this.element.classList.remove("av-stale");
    }, REST_MS);
  }
}
