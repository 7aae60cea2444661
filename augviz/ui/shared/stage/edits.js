const RETRY_MS = 2000;

/**
 * Sends a tab's changes to the server one after another, so that the last one wins.
 *
 * A control's value is a draft until the server has it. A draft outlasts a server that does not
 * answer, and is sent again.
 */
export class Edits {
  /** By the id of each control. */
  draft = {};
  isUnsent = false;
  #queue = Promise.resolve();
  #waiting = 0;
  #retry;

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

  /** Resolves once all that has been asked for so far is done. */
  get settled() {
    return this.#queue;
  }

  set(id, value) {
    this.draft = { ...this.draft, [id]: value };
  }

  commit() {
    clearTimeout(this.#retry);
    this.#enqueue(async () => {
      const sent = this.draft;
      const drop = () => {
        const later = Object.entries(this.draft).filter(([id, value]) => value !== sent[id]);
        this.draft = Object.fromEntries(later);
      };
      try {
        this.isUnsent = true;
        const { revision } = await this.api.json("commit", {
          view: this.handlers.view(),
          values: sent,
        });
        this.isUnsent = false;
        drop();
        this.handlers.onDone(revision, { isDrawn: true, isEdit: Object.keys(sent).length > 0 });
      } catch (error) {
        this.isUnsent = !error.isRefusal;
        if (error.isRefusal) drop();
        else this.#retry = setTimeout(() => this.commit(), RETRY_MS);
        this.handlers.onFailure(error);
      }
    });
  }

  /** Any other change. Its answer has the `revision`. */
  send(action, ask, onTaken, onRefused) {
    this.#enqueue(async () => {
      try {
        const answer = await this.api.json(action, ask);
        onTaken?.(answer);
        this.handlers.onDone(answer.revision, { isDrawn: false, isEdit: true });
      } catch (error) {
        if (error.isRefusal && onRefused) onRefused(error.message);
        else this.handlers.onFailure(error);
      }
    });
  }

  stopRetrying() {
    clearTimeout(this.#retry);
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
