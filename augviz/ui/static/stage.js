import { Api } from "./api.js";
import { Costs } from "./costs.js";
import { Deck } from "./deck.js";
import { write } from "./dom.js";
import { Enlarged } from "./enlarged.js";
import { Grid } from "./grid.js";
import { PairBar } from "./pair-bar.js";
import { Shelf } from "./shelf.js";
import { Toolbar } from "./toolbar.js";
import { Versus } from "./versus.js";

const PAUSE_MS = 250;

/**
 * Keeps the grid in step with the controls.
 *
 * While a thumb moves, its position is a draft that goes with each request for a light frame. One
 * request is in flight, and the next asks for the latest state. At rest the draft is committed to
 * the policy, and the frame is fetched again without loss.
 */
export default class Stage {
  #draft = {};
  #isMoving = false;
  #isWanted = false;
  #isFetching = false;
  #revision = -1;
  #commits = Promise.resolve();
  #pause;
  #scene;

  constructor(root, data) {
    const find = (name) => root.querySelector(`.av-${name}`);
    Object.assign(this, { root, error: find("error"), look: data.look, api: new Api(data.api) });
    this.deck = new Deck(find("deck"), {
      onMove: (name, values) => this.#move(name, values),
      onRelease: () => this.#rest(true),
      onAdd: (op) => this.trigger("add", op),
    });
    this.toolbar = new Toolbar(root, (change) => this.#lookAt(change));
    this.shelf = new Shelf(root, (change) => this.#lookAt(change));
    this.pairBar = new PairBar(find("pair-bar"), (change) => this.#lookAt(change));
    this.grid = new Grid(find("grid"), {
      onChoose: (index) => this.#inspect(index),
      onEnlarge: (index) => this.enlarged.open(index),
      onWipe: (percent) => this.toolbar.wipeTo(percent),
    });
    this.enlarged = new Enlarged(find("enlarged"), {
      onClose: (index) => this.grid.focus(index),
      onInspect: (index) => this.#inspect(index),
      onManyDraws: (focus) => this.#lookAt({ mode: "draws", focus, page: 0 }),
    });
    this.compares = root.classList.toggle("av-comparing", data.compares);
    if (this.compares) write(find("modes").firstElementChild, "Side by side");
    this.costs = this.compares ? new Versus(find("versus"), this.api) : new Costs(find("costs"), this.api);
    this.#showLook();
    root.onkeydown = (event) => this.#shortcut(event);
  }

  /** Streamlit has rerun. A newer revision means that the editor or an upload changed something. */
  update(data, trigger, resumed) {
    this.trigger = trigger;
    const { revision, look } = resumed ?? data;
    const isNew = data.token !== this.token;
    this.shelf.showDataset(data.dataset);
    this.toolbar.showHints(data.hints);
    if (resumed || (!isNew && data.dataset.key !== this.datasetKey)) this.look = look;
    Object.assign(this, { token: data.token, datasetKey: data.dataset.key });
    this.#showLook();
    if (isNew) this.#revision = -1;
    if (revision <= this.#revision) return;
    this.#revision = revision;
    this.costs.expire();
    this.#refresh();
  }

  close() {
    this.isClosed = true;
    this.costs.stop();
    this.grid.observer.disconnect();
    this.#rest(true);
  }

  async #inspect(tile) {
    this.#rest(true);
    await this.#commits;
    this.trigger("inspect", { tile });
  }

  async #shortcut(event) {
    const isUndoKey = (event.ctrlKey || event.metaKey) && event.key.toLowerCase() === "z";
    if (!isUndoKey || ["number", "search"].includes(event.target.type)) return;
    event.preventDefault();
    this.#rest(true);
    await this.#commits;
    this.trigger(event.shiftKey ? "redo" : "undo", true);
  }

  #move(name, values) {
    this.#draft = { ...this.#draft, [name]: values };
    this.#isMoving = true;
    this.costs.expire();
    clearTimeout(this.#pause);
    // A key press has no release to wait for; a thumb that is held still has.
    this.#pause = setTimeout(() => this.#rest(!this.root.querySelector(".av-track input:active")), PAUSE_MS);
    this.#refresh();
  }

  #rest(isFinal) {
    clearTimeout(this.#pause);
    if (this.#isMoving) {
      this.#isMoving = false;
      this.#refresh();
    }
    if (isFinal && Object.keys(this.#draft).length) this.#commit();
  }

  #lookAt(change) {
    if (change.mode) this.enlarged.close();
    this.look = { ...this.look, ...change };
    this.#showLook();
    this.#refresh();
    this.#commit();
    // Showing keypoints can give the policy its flip pairs, which the editor should list.
    if (change.layers) this.#commits.then(() => this.trigger("changed", true));
  }

  #showLook() {
    this.toolbar.showLook(this.look);
    this.shelf.showLook(this.look);
  }

  /** Commits go one after another, so that the last position wins. */
  #commit() {
    const send = async () => {
      const sent = this.#draft;
      const { revision } = await this.api.json("commit", { look: this.look, sliders: sent });
      if (!this.isClosed) await this.api.showLink();
      this.#draft = Object.fromEntries(Object.entries(this.#draft).filter(([name, at]) => at !== sent[name]));
      this.#showBusy();
      if (this.isClosed || !Object.keys(sent).length) return;
      // Any other change in between has not been drawn yet.
      if (revision > this.#revision + 1) this.#refresh();
      this.#revision = Math.max(this.#revision, revision);
      this.trigger("changed", true);
      this.costs.measureSoon(revision);
    };
    this.#commits = this.#commits.then(send).catch((error) => this.#fail(error.message));
  }

  async #refresh() {
    this.#isWanted = true;
    if (this.#isFetching) return;
    this.#isFetching = true;
    this.#showBusy();
    // One frame is decoded and painted while the server makes the next.
    let painting;
    for (let wait = false; this.#isWanted && !this.isClosed; ) {
      this.#isWanted = false;
      const [look, sliders, exact] = [this.look, this.#draft, !this.#isMoving];
      const slow = !wait && setTimeout(() => this.toolbar.say("Loading images…", true), 700);
      const frame = await this.api
        .pictures("frame", { look, sliders, exact, wait, before: this.#scene?.key, compares: this.compares })
        .catch(({ message }) => ({ error: message }));
      clearTimeout(slow);
      wait = !frame.error && (!frame.lengths.after || (frame.reduced && exact && !this.#isWanted));
      this.#isWanted ||= wait;
      await painting;
      painting = this.#receive(frame, look, exact && !frame.reduced).catch(({ message }) => this.#fail(message));
      if (!this.#isWanted || frame.lengths?.before) await painting;
    }
    this.#isFetching = false;
    this.#showBusy();
  }

  #showBusy() {
    this.grid.element.ariaBusy = this.#isFetching || Object.keys(this.#draft).length > 0;
  }

  async #receive(frame, look, exact) {
    const sheets = await frame.sheets;
    // A thumb stays put while it is ahead of the frame: moved since, or committed since.
    const isBehind = frame.revision < this.#revision;
    if (frame.sliders) this.deck.show(frame.sliders, (name) => isBehind || name in this.#draft);
    this.#fail(frame.error);
    if (frame.error) return;
    const isCompiling = !sheets.after;
    this.toolbar.say(isCompiling ? awaited(frame.compiling) : remarks(frame), isCompiling);
    this.root.classList.toggle("av-compiling", isCompiling);
    if (isCompiling && (this.#scene?.after || !sheets.before)) {
      for (const sheet of Object.values(sheets)) sheet.bitmap.close();
      return; // the old grid stays meanwhile
    }

    const old = this.#scene;
    const { tiles, captions } = frame;
    const captionsBefore = frame.captionsBefore ?? old.captionsBefore;
    this.root.classList.toggle("av-pinned", Boolean(frame.differences));
    this.costs.showDifferences?.(frame.differences);
    const side = (name, shapes) =>
      sheets[name] && { sheet: sheets[name], tint: sheets[`${name}Tint`], shapes, boxes: look.layers.includes("boxes") };
    const [source, after] = [side("before", frame.shapesBefore) ?? old.source, side("after", frame.shapesAfter)];
    const withWindows = (windows, index) => [...(source.shapes[index] ?? []), ...windows];
    const before = frame.windows?.length ? { ...source, shapes: frame.windows.map(withWindows) } : source;
    const legend = frame.legend ?? old.legend;
    this.#scene = { tiles, captions, captionsBefore, ...look, exact, key: frame.before, source, before, after, legend };
    this.shelf.showFrame({ ...frame, legend });
    this.pairBar.show(frame.pair, look);
    this.grid.show(this.#scene);
    this.enlarged.show(this.#scene);
    for (const stale of [old?.after, sheets.before && old?.before]) {
      for (const sheet of [stale?.sheet, stale?.tint]) sheet?.bitmap.close();
    }

    if (look === this.look && frame.page !== look.page) {
      this.look = { ...look, page: frame.page };
      this.#showLook();
    }
    this.toolbar.showFrame(frame, look.mode);
    if (frame.skipped !== (this.skipped ?? 0)) this.trigger("changed", true); // to list them below
    this.skipped = frame.skipped;
    if (!isCompiling && !Object.keys(this.#draft).length) this.costs.measureSoon(this.#revision);
  }

  #fail(message = "") {
    write(this.error, message);
    this.error.hidden = !message;
    this.root.classList.toggle("av-failed", Boolean(message));
    if (!message) return;
    this.toolbar.say("");
    this.root.classList.remove("av-compiling");
  }
}

function awaited([first, ...others]) {
  const rest = others.length > 1 ? `${others.length} more` : others[0];
  return `Compiling ${first}${rest ? ` and ${rest}` : ""}…`;
}

function remarks({ images, matching, skipped, assumedSize, pair }) {
  const some = matching < images ? `${matching.toLocaleString("en")} of ` : "";
  const parts = [`${some}${images.toLocaleString("en")} ${pair?.reach ? "pair" : "image"}${images === 1 ? "" : "s"}`];
  if (skipped) parts.push(`${skipped} skipped (see Images below)`);
  if (assumedSize) parts.push(`shown at ${assumedSize}, as the policy has no size`);
  return parts.join(" · ");
}
