import { Api } from "../browser/api.js";
import { finder, write } from "../browser/dom.js";
import { PairBar } from "../browser/pair-bar.js";
import { Deck } from "./deck.js";
import { Enlarged } from "./enlarged.js";
import { Grid } from "./grid.js";
import { Shelf } from "./shelf.js";
import { Toolbar } from "./toolbar.js";

const PAUSE_MS = 250;
/** In a drag, captions change this often. Nobody reads faster, and text is slow to lay out. */
const CAPTION_MS = 150;

/**
 * Keeps the grid in step with the controls.
 *
 * While a thumb moves, its position is a draft that goes with each request for a light frame. One
 * request is in flight, and the next asks for the latest state. At rest the draft is committed to
 * the policy, and the frame is fetched again without loss.
 */
export class Stage {
  /**
   * A page adds its own figures below the grid.
   * @type {import("./measured.js").Measured}
   */
  strip;
  /** Whether the pinned policy's outputs take the place of the sources. */
  compares = false;
  #draft = {};
  #isMoving = false;
  #isWanted = false;
  #isFetching = false;
  #revision = -1;
  #commits = Promise.resolve();
  #pause;
  #scene;
  #captionedAt = -Infinity;

  /** @param {HTMLElement} root */
  constructor(root, data) {
    const find = finder(root);
    this.root = root;
    this.error = find("error");
    this.view = data.view;
    this.api = new Api(data.api);
    this.deck = new Deck(find("deck"), {
      onMove: (name, values) => this.#move(name, values),
      onRelease: () => this.#rest(true),
      onAdd: (op) => this.trigger("add", op),
    });
    this.toolbar = new Toolbar(root, (change) => this.#changeView(change));
    this.shelf = new Shelf(root, (change) => this.#changeView(change));
    this.pairBar = new PairBar(find("pair-bar"), (change) => this.#changeView(change));
    this.grid = new Grid(find("grid"), {
      onChoose: (index) => this.#inspect(index),
      onEnlarge: (index) => this.enlarged.open(index),
      onWipe: (percent) => this.toolbar.wipeTo(percent),
    });
    this.enlarged = new Enlarged(find("enlarged"), {
      onClose: (index) => this.grid.focus(index),
      onInspect: (index) => this.#inspect(index),
      onManyDraws: (focus) => this.#changeView({ mode: "draws", focus, page: 0 }),
    });
    this.#showView();
    root.onkeydown = (event) => this.#shortcut(event);
  }

  /** Streamlit has rerun. A newer revision means that the editor or an upload changed something. */
  update(data, trigger, resumed) {
    this.trigger = trigger;
    const { revision, view } = resumed ?? data;
    const isNew = data.token !== this.token;
    this.deck.build(data.scales);
    this.root.classList.toggle("av-own-pipeline", data.isOwn);
    this.shelf.showDataset(data.dataset);
    this.toolbar.showHints(data.hints, data.isOwn ? "pipeline" : "policy");
    if (resumed || (!isNew && data.dataset.key !== this.datasetKey)) this.view = view;
    this.token = data.token;
    this.datasetKey = data.dataset.key;
    this.#showView();
    if (isNew) this.#revision = -1;
    if (revision <= this.#revision) return;
    this.#revision = revision;
    this.strip.expire();
    this.#refresh();
  }

  close() {
    this.isClosed = true;
    this.strip.stop();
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
    this.strip.expire();
    clearTimeout(this.#pause);
    // A key press has no release to wait for; a thumb that is held still has.
    this.#pause = setTimeout(
      () => this.#rest(!this.root.querySelector(".av-track input:active")),
      PAUSE_MS,
    );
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

  #changeView(change) {
    if (change.mode) this.enlarged.close();
    this.view = { ...this.view, ...change };
    this.#showView();
    this.#refresh();
    this.#commit();
    // Showing keypoints can give the policy its flip pairs, which the editor should list.
    if (change.layers) this.#commits.then(() => this.trigger("changed", true));
  }

  #showView() {
    this.toolbar.showView(this.view);
    this.shelf.showView(this.view);
  }

  /** Commits go one after another, so that the last position wins. */
  #commit() {
    const send = async () => {
      const sent = this.#draft;
      const { revision } = await this.api.json("commit", { view: this.view, sliders: sent });
      if (!this.isClosed) await this.api.showLink();
      this.#draft = Object.fromEntries(
        Object.entries(this.#draft).filter(([name, at]) => at !== sent[name]),
      );
      this.#showBusy();
      if (this.isClosed || !Object.keys(sent).length) return;
      // Any other change in between has not been drawn yet.
      if (revision > this.#revision + 1) this.#refresh();
      this.#revision = Math.max(this.#revision, revision);
      this.trigger("changed", true);
      this.strip.measureSoon(revision);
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
    for (let quick = true; this.#isWanted && !this.isClosed;) {
      this.#isWanted = false;
      const [view, sliders, exact] = [this.view, this.#draft, !this.#isMoving];
      const captions = exact || !this.#scene || performance.now() > this.#captionedAt + CAPTION_MS;
      if (captions) this.#captionedAt = performance.now();
      const slow = quick && setTimeout(() => this.toolbar.say("Loading images…", true), 700);
      const frame = await this.api
        .pictures("frame", {
          view,
          sliders,
          exact,
          quick,
          captions,
          before: this.#scene?.key,
          compares: this.compares,
        })
        .catch(({ message }) => ({ error: message }));
      clearTimeout(slow);
      quick = Boolean(frame.error || !frame.reduced || !exact || this.#isWanted);
      this.#isWanted ||= !quick;
      await painting;
      painting = this.#receive(frame, view, exact && !frame.reduced).catch(({ message }) =>
        this.#fail(message)
      );
      if (!this.#isWanted || frame.lengths?.before) await painting;
    }
    this.#isFetching = false;
    this.#showBusy();
  }

  #showBusy() {
    this.grid.element.ariaBusy = String(this.#isFetching || Object.keys(this.#draft).length > 0);
  }

  async #receive(frame, view, exact) {
    const sheets = await frame.sheets;
    // A thumb stays put while it is ahead of the frame: moved since, or committed since.
    const isBehind = frame.revision < this.#revision;
    if (frame.sliders) this.deck.show(frame.sliders, (name) => isBehind || name in this.#draft);
    this.#fail(frame.error);
    if (frame.error) return;
    write(this.error, frame.failure ?? ""); // of a step that was passed over, so the grid stays
    this.error.hidden = !frame.failure;
    this.toolbar.say(remarks(frame));

    const old = this.#scene;
    const { tiles } = frame;
    const captions = frame.captions.length ? frame.captions : old.captions;
    const captionsBefore = frame.captionsBefore ?? old.captionsBefore;
    this.strip.showFrame(frame);
    const side = (name, shapes) =>
      sheets[name] &&
      {
        sheet: sheets[name],
        tint: sheets[`${name}Tint`],
        shapes,
        boxes: view.layers.includes("boxes"),
      };
    const [source, after] = [
      side("before", frame.shapesBefore) ?? old.source,
      side("after", frame.shapesAfter),
    ];
    const withWindows = (windows, index) => [...(source.shapes[index] ?? []), ...windows];
    const before = frame.windows?.length
      ? { ...source, shapes: frame.windows.map(withWindows) }
      : source;
    const legend = frame.legend ?? old.legend;
    this.#scene = {
      tiles,
      captions,
      captionsBefore,
      blends: frame.blends,
      blendsBefore: frame.blendsBefore ?? old.blendsBefore,
      ...view,
      exact,
      key: frame.before,
      source,
      before,
      after,
      legend,
    };
    this.shelf.showFrame({ ...frame, legend });
    this.pairBar.show(frame.pair, view);
    this.grid.show(this.#scene);
    this.enlarged.show(this.#scene);
    for (const stale of [old?.after, sheets.before && old?.before]) {
      for (const sheet of [stale?.sheet, stale?.tint]) sheet?.bitmap.close();
    }

    if (view === this.view && frame.page !== view.page) {
      this.view = { ...view, page: frame.page };
      this.#showView();
    }
    this.toolbar.showFrame(frame, view.mode);
    if (frame.skipped !== (this.skipped ?? 0)) this.trigger("changed", true); // to list them below
    this.skipped = frame.skipped;
    if (!Object.keys(this.#draft).length) this.strip.measureSoon(this.#revision);
  }

  #fail(message = "") {
    write(this.error, message);
    this.error.hidden = !message;
    this.root.classList.toggle("av-failed", Boolean(message));
    if (message) this.toolbar.say("");
  }
}

function remarks({ images, matching, skipped, sizing, pair }) {
  const some = matching < images ? `${matching.toLocaleString("en")} of ` : "";
  const parts = [
    `${some}${images.toLocaleString("en")} ${pair?.reach ? "pair" : "image"}${
      images === 1 ? "" : "s"
    }`,
  ];
  if (skipped) parts.push(`${skipped} skipped (see Images below)`);
  if (sizing) parts.push(sizing);
  return parts.join(" · ");
}
