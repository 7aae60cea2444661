import { Api } from "../browser/api.js";
import { finder, write } from "../browser/dom.js";
import { PairBar } from "../browser/pair-bar.js";
import { MainSliders } from "../editor/main-sliders.js";
import { Panel } from "../editor/panel.js";
import { Edits } from "./edits.js";
import { Enlarged } from "./enlarged.js";
import { Grid } from "./grid.js";
import { nextGridState, release } from "./grid-state.js";
import { Filters } from "./filters.js";
import { Toolbar } from "./toolbar.js";

const PAUSE_MS = 250;
/** During a drag, captions change at most this often, since text is slow to lay out. */
const CAPTION_MS = 150;

/**
 * The grid and the controls around it, which Explore and Compare both extend.
 *
 * While a slider is dragged, its value is a draft that is sent with each request for a fast, lossy
 * frame. One request runs at a time, and the next one uses the latest values. When the drag ends,
 * the draft is committed to the policy, and the frame is fetched again without loss.
 */
export class Viewer {
  /** Whether the left pictures show the pinned policy's outputs instead of the sources. */
  compares = false;
  closing = new AbortController();
  /** The address of the step that is shown without the others. */
  #alone = "";
  #isMoving = false;
  #isWanted = false;
  #isFetching = false;
  #revision = -1;
  #pause;
  #gridState;
  #captionedAt = -Infinity;

  /** @param {HTMLElement} root */
  constructor(root, data) {
    const find = finder(root);
    this.root = root;
    this.error = find("error");
    this.banner = find("alone");
    this.banner.children[1].onclick = () => this.#showAlone("");
    this.view = data.view;
    this.api = new Api(data.api);
    this.edits = new Edits(this.api, {
      view: () => this.view,
      onDone: (revision, how) => this.#taken(revision, how),
      onFailure: (error) => this.#refused(error),
      onIdle: () => this.#showBusy(),
    });
    const handlers = {
      onMove: (id, values) => this.#move(id, values),
      onRelease: () => this.#rest(true),
      onSet: (id, value) => this.#set(id, value),
      onAlone: (address) => this.#showAlone(address === this.#alone ? "" : address),
      onError: (message) => this.#fail(message),
      send: (action, request, onTaken, onRefused) => this.send(action, request, onTaken, onRefused),
      settled: () => this.#settled(),
      photo: () => this.#gridState?.tiles[this.enlarged.index ?? 0].id ?? 0,
    };
    this.mainSliders = new MainSliders(find("deck"), handlers);
    this.panel = new Panel(root, this.api, handlers);
    /** @type {import("./measurement.js").Measurement[]} A page may add figures of its own. */
    this.measurements = [this.panel.costs];
    this.toolbar = new Toolbar(root, (change) => this.#changeView(change));
    this.filters = new Filters(root, (change) => this.#changeView(change));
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
    const { signal } = this.closing;
    addEventListener("keydown", (event) => this.#shortcut(event), { signal });
    // Have the browser ask before closing a tab whose edits have not reached the server.
    addEventListener("beforeunload", (event) => this.edits.isUnsent && event.preventDefault(), {
      signal,
    });
  }

  /** Called after each rerun. A newer revision means that something else changed the document. */
  update(data, trigger, resumed) {
    this.trigger = trigger;
    const { revision, view } = resumed ?? data;
    const [isNew, key] = [data.token !== this.token, resumed?.key ?? data.dataset.key];
    this.filters.showDataset(data.dataset);
    const takesView = isNew ? !this.edits.isUnsent : key > this.datasetKey;
    if (takesView) this.view = view;
    this.token = data.token;
    this.datasetKey = isNew ? key : Math.max(key, this.datasetKey);
    this.#showView();
    if (isNew) this.#revision = -1;
    if (revision <= this.#revision && !takesView) return;
    this.#revision = Math.max(revision, this.#revision);
    this.#expire();
    this.#refresh();
  }

  close() {
    this.closing.abort();
    for (const measurement of this.measurements) measurement.stop();
    this.grid.observer.disconnect();
    this.edits.stopRetrying();
    this.#rest(true);
  }

  /** Send a change other than a control's value, after committing any draft. */
  send(action, request, onTaken, onRefused) {
    this.#rest(true);
    this.edits.send(action, request, onTaken, onRefused);
  }

  get #isClosed() {
    return this.closing.signal.aborted;
  }

  #settled() {
    this.#rest(true);
    return this.edits.settled;
  }

  async #inspect(tile) {
    await this.#settled();
    this.trigger("inspect", { tile, alone: this.#alone });
  }

  /** Handle the keys for undo and redo, unless a text box needs them. */
  #shortcut(event) {
    const key = (event.ctrlKey || event.metaKey) && event.key?.toLowerCase();
    const isText =
      ".av-typed, textarea, input:not(.av-panel *, .av-deck *, [type=range], .av-seed)";
    if (!["z", "y"].includes(key) || event.target.matches(isText)) return;
    event.preventDefault();
    this.send("edit", { do: key === "y" || event.shiftKey ? "redo" : "undo" });
  }

  #move(id, values) {
    this.edits.set(id, values);
    this.mainSliders.follow(id, values);
    this.panel.follow(id, values);
    this.#isMoving = true;
    this.#expire();
    clearTimeout(this.#pause);
    // After a pause, commit a change made by keyboard. A held thumb commits on release.
    this.#pause = setTimeout(
      () => this.#rest(!this.root.querySelector(".av-track input:active")),
      PAUSE_MS,
    );
    this.#refresh();
  }

  /** Set a value. It is drawn only after the commit, since setting it may remove the control. */
  #set(id, value) {
    this.#rest(true);
    this.edits.set(id, value);
    this.#expire();
    this.edits.commit(false);
  }

  /** End a movement: fetch an exact frame, and commit the draft if `isFinal`. */
  #rest(isFinal) {
    clearTimeout(this.#pause);
    if (this.#isMoving) {
      this.#isMoving = false;
      this.#refresh();
    }
    if (isFinal && this.edits.hasDraft) this.edits.commit();
  }

  #showAlone(address) {
    this.#alone = address;
    this.#refresh();
  }

  #expire() {
    for (const measurement of this.measurements) measurement.expire();
  }

  /** Called when the server accepts a change. If `isDrawn`, the grid already shows it. */
  #taken(revision, { isDrawn, isEdit }) {
    if (this.#isClosed) return;
    const isBehind = revision > this.#revision + Number(isDrawn && isEdit);
    this.#revision = Math.max(this.#revision, revision);
    if (isBehind || !isDrawn) this.#refresh();
    if (isEdit) this.panel.refuse("");
    if (isEdit) this.trigger("changed", true);
    this.#measureSoon();
  }

  #refused({ message, isRefusal }) {
    if (!isRefusal) return this.#fail(message);
    this.panel.refuse(message);
    this.#refresh();
  }

  #measureSoon() {
    if (this.edits.hasDraft) return;
    for (const measurement of this.measurements) measurement.measureSoon(this.#revision, this.view);
  }

  #changeView(change) {
    if (change.mode) this.enlarged.close();
    this.view = { ...this.view, ...change };
    this.#showView();
    this.#refresh();
    this.edits.commit();
  }

  #showView() {
    this.toolbar.showView(this.view);
    this.filters.showView(this.view);
  }

  async #refresh() {
    this.#isWanted = true;
    if (this.#isFetching) return;
    this.#isFetching = true;
    this.#showBusy();
    // One frame is decoded and painted while the server makes the next.
    let painting;
    for (let quick = true; this.#isWanted && !this.#isClosed;) {
      this.#isWanted = false;
      const [view, values, exact] = [this.view, this.edits.draft, !this.#isMoving];
      const captions = exact || !this.#gridState ||
        performance.now() > this.#captionedAt + CAPTION_MS;
      if (captions) this.#captionedAt = performance.now();
      const slow = quick && setTimeout(() => this.toolbar.say("Loading images…", true), 700);
      const frame = await this.api
        .pictures("frame", {
          view,
          values,
          alone: this.#alone,
          exact,
          quick,
          captions,
          before: this.#gridState?.key,
          compares: this.compares,
        })
        .catch(({ message }) => ({ error: message }));
      clearTimeout(slow);
      quick = Boolean(frame.error || !frame.reduced || !exact || this.#isWanted);
      this.#isWanted ||= !quick;
      await painting;
      painting = this.#receive({ ...frame, values }, view, exact && !frame.reduced).catch((
        { message },
      ) => this.#fail(message));
      if (!this.#isWanted || frame.lengths?.before) await painting;
    }
    this.#isFetching = false;
    this.#showBusy();
  }

  #showBusy() {
    this.grid.element.ariaBusy = String(this.#isFetching || this.edits.isBusy);
  }

  #showControls({ sliders, panel, revision, values }) {
    // Leave a control alone if it has been moved or committed since this frame was requested.
    const { draft } = this.edits;
    const isBehind = revision + Number(Object.keys(values).length > 0) < this.#revision;
    const isBeingEdited = (id) =>
      isBehind || (id in draft && (this.#isMoving || draft[id] !== values[id]));
    this.mainSliders.show(sliders, isBeingEdited);
    if (!panel) return;
    const alone = panel.steps.find(({ address }) => address === this.#alone);
    if (!alone) this.#alone = "";
    this.banner.hidden = !alone;
    write(this.banner.children[0], `Showing ${alone?.title} alone. The policy is unchanged.`);
    const above = sliders.filter(({ isUsual }) => isUsual).map(({ id }) => id.split(":")[0]);
    this.panel.show(panel, this.#alone, new Set(above), isBeingEdited);
  }

  async #receive(frame, view, exact) {
    const sheets = await frame.sheets;
    if (frame.sliders) this.#showControls(frame);
    this.#fail(frame.error);
    if (frame.error) return;
    write(this.error, frame.failure ?? ""); // the failed step was skipped, so keep the grid
    this.error.hidden = !frame.failure;
    this.toolbar.say(remarks(frame));

    const old = this.#gridState;
    this.#gridState = nextGridState(old, frame, sheets, view, exact);
    for (const measurement of this.measurements) measurement.showFrame(frame);
    this.filters.showFrame({ ...frame, legend: this.#gridState.legend });
    this.pairBar.show(frame.pair, view);
    this.grid.show(this.#gridState);
    this.enlarged.show(this.#gridState);
    release(old, this.#gridState);

    if (view === this.view && frame.page !== view.page) {
      this.view = { ...view, page: frame.page };
      this.#showView();
    }
    this.toolbar.showFrame(frame, view.mode);
    // rerun, to list the files
    if (frame.skipped !== (this.skipped ?? 0)) this.trigger("changed", true);
    this.skipped = frame.skipped;
    this.#measureSoon();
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
