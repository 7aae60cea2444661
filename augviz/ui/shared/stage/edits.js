const RETRY_MS = 1000;

/**
 * Sends a tab's changes to the server one after another, so that the last one wins.
 *
 * A control's value is a draft until the server has it. While the server does not answer, a change
 * is sent again and again.
 */
export class Edits {
  /** By the id of each control. */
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

  /** Resolves once all that has been asked for so far is done. */
  get settled() {
    return this.#queue;
  }

  set(id, value) {
    this.draft = { ...this.draft, [id]: value };
  }

  /** The draft `isDrawn` if it has been going along with the requests for frames. */
  commit(isDrawn = true) {
    this.#enqueue(async () => {
      const sent = this.draft;
      const drop = () => {
        const later = Object.entries(this.draft).filter(([id, value]) => value !== sent[id]);
        this.draft = Object.fromEntries(later);
      };
      try {
        const ask = { view: this.handlers.view(), values: sent };
        const { revision } = await this.#deliver("commit", ask).finally(drop);
        this.handlers.onDone(revision, { isDrawn, isEdit: Object.keys(sent).length > 0 });
      } catch (error) {
        this.handlers.onFailure(error);
      }
    });
  }

  /** Any other change. Its answer has the `revision`. */
  send(action, ask, onTaken, onRefused) {
    this.#enqueue(async () => {
      try {
        const answer = await this.#deliver(action, ask);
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

  async #deliver(action, ask) {
    try {
      return await this.api.json(action, ask);
    } catch (error) {
      if (error.isRefusal || this.#isStopped) throw error;
      this.isUnsent = true;
      this.handlers.onFailure(error);
      await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
      return await this.#deliver(action, ask);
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
