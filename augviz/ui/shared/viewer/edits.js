const RETRY_MS = 1000;

/**
 * Sends a tab's changes to the server in order, so that the last one wins.
 *
 * A control's value is a draft until the server has it. If the server does not answer, the change
 * is retried until it does.
 */
export class Edits {
  /** The values that the server does not have yet, by control id. */
  draft = {};
  isUnsent = false;
  #queue = Promise.resolve();
  #waiting = 0;
  #isStopped = false;

  /** `onDone` gets the document's new revision, and `onFailure` an error of the Api. */
  constructor(api, { view, onDone, onFailure, onIdle }) {
    this.api = api;
    this.handlers = { view, onDone, onFailure, onIdle };
  }

  get hasDraft() {
    return Object.keys(this.draft).length > 0;
  }

  get isBusy() {
    return this.hasDraft || this.#waiting > 0;
  }

  /** A promise that resolves when all changes queued so far are done. */
  get settled() {
    return this.#queue;
  }

  set(id, value) {
    this.draft = { ...this.draft, [id]: value };
  }

  /** Send the draft. `isDrawn` says whether the grid has already been drawn with it. */
  commit(isDrawn = true) {
    this.#enqueue(async () => {
      const sent = this.draft;
      const drop = () => {
        const later = Object.entries(this.draft).filter(([id, value]) => value !== sent[id]);
        this.draft = Object.fromEntries(later);
      };
      try {
        const request = { view: this.handlers.view(), values: sent };
        const { revision } = await this.#deliver("commit", request).finally(drop);
        this.handlers.onDone(revision, { isDrawn, isEdit: Object.keys(sent).length > 0 });
      } catch (error) {
        this.handlers.onFailure(error);
      }
    });
  }

  /** Send a change other than a control's value. The response must hold the new `revision`. */
  send(action, request, onTaken, onRefused) {
    this.#enqueue(async () => {
      try {
        const answer = await this.#deliver(action, request);
        onTaken?.(answer);
        this.handlers.onDone(answer.revision, { isDrawn: false, isEdit: true });
      } catch (error) {
        if (onRefused) onRefused(error.message);
        else this.handlers.onFailure(error);
      }
    });
  }

  stopRetrying() {
    this.#isStopped = true;
  }

  async #deliver(action, request) {
    try {
      return await this.api.json(action, request);
    } catch (error) {
      if (error.isRefusal || this.#isStopped) throw error;
      this.isUnsent = true;
      this.handlers.onFailure(error);
      await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
      return await this.#deliver(action, request);
    } finally {
      this.isUnsent = false;
    }
  }

  #enqueue(task) {
    this.#waiting++;
    this.#queue = this.#queue.then(task).then(async () => {
      await this.api.showLink();
      this.#waiting--;
      this.handlers.onIdle();
    });
    this.handlers.onIdle();
  }
}
