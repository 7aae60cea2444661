import { all, finder, make, paint, svg, write } from "../../../shared/browser/dom.js";
import { MainSliders } from "../../../shared/editor/main-sliders.js";
import { showLead } from "../lead.js";

const PAUSE_MS = 400;
const [WIDTH, HEIGHT] = [300, 64];
const whole = (share) => `${Math.round(100 * share)}%`;

/** The target beside the training photos, in pictures and charts that follow the sliders. */
export class Match {
  #subject;
  #checked;
  #findings;
  #draft = {};
  #isAsking = false;
  #isBehind = false;
  #timer;

  /** @param {HTMLElement} panel */
  constructor(panel, page) {
    this.panel = panel;
    this.page = page;
    this.find = finder(panel);
    this.mainSliders = new MainSliders(this.find("deck"), {
      onMove: (id, values) => this.#move(id, values),
      onRelease: () => this.#commit(),
      onSet: (id, values) => this.#move(id, values).then(() => this.#commit()),
    });
  }

  /** `state` is that of the check with a model. */
  show(state, { target, revision }) {
    this.find("welcome").hidden = Boolean(target);
    this.find("found").hidden = !target;
    if (!target) return;
    if (this.#subject !== (this.#subject = `${target} ${revision}`)) this.#refresh();
    if (this.#checked !== (this.#checked = JSON.stringify([target, state.checked]))) {
      this.#showCheck(state.checked).catch(({ message }) => this.page.warn(message));
    }
  }

  #move(id, values) {
    this.#draft = { ...this.#draft, [id]: values };
    clearTimeout(this.#timer);
    // The arrow keys have no release, so a pause ends the edit, unless a thumb is still held.
    const isHeld = () => all(this.panel, "input:active").length > 0;
    this.#timer = setTimeout(() => isHeld() || this.#commit(), PAUSE_MS);
    return this.#refresh();
  }

  async #commit() {
    clearTimeout(this.#timer);
    const values = this.#draft;
    if (!Object.keys(values).length) return;
    await this.page.act("match_commit", { values });
    if (this.#draft === values) this.#draft = {};
    this.#refresh();
  }

  /** One request at a time, so that a drag never waits behind its own earlier positions. */
  async #refresh() {
    this.#isBehind = true;
    if (this.#isAsking) return;
    this.#isAsking = true;
    while (this.#isBehind) {
      this.#isBehind = false;
      try {
        const frame = await this.page.api.pictures("match_frame", { values: this.#draft });
        this.#draw(frame, await frame.sheets);
      } catch ({ message }) {
        this.page.warn(message);
      }
    }
    this.#isAsking = false;
  }

  #draw({ covered, charts, findings }, sheets) {
    if (findings) this.mainSliders.show(findings.sliders, (id) => id in this.#draft);
    const { shifts, names } = (this.#findings = findings ?? this.#findings);
    if (findings) this.#showLead(findings);
    this.find("proposed").hidden = !this.#findings.steps.length;
    write(this.find("covered").firstElementChild, whole(covered.all));
    this.find("covered").hidden = !shifts.length;
    this.find("covered").style.setProperty("--share", covered.all);
    for (const [side, sheet] of Object.entries(sheets)) {
      const own = names[side === "target" ? 1 : 0];
      showPhotos(all(this.panel, `[data-side="${side}"]`)[0], sheet, own);
    }
    const shiftOf = ({ name }) => shifts.find(({ measurement }) => measurement === name);
    const cards = (each) => each.map((chart) => card(chart, shiftOf(chart), covered[chart.name]));
    this.find("shifted").replaceChildren(...cards(charts.filter(shiftOf)));
    this.find("unshifted").replaceChildren(...cards(charts.filter((each) => !shiftOf(each))));
    if (findings && !shifts.length) this.find("alike").open = true;
  }

  #showLead({ conclusion, shifts, steps, leftOut, benefit }) {
    const advice = steps.length
      ? benefit
      : !shifts.length
      ? "If your model still does badly there, Check with a model looks for other subjects or viewpoints."
      : leftOut.length || shifts.some(({ op }) => !op)
      ? "There is no other step that would help."
      : "Your policy has the steps for that.";
    showLead(this.panel, {
      sentence: conclusion,
      lines: [advice, ...steps.length ? [steps.join(" · ")] : []],
      warnings: leftOut,
      verdict: shifts.length ? "" : "harmless",
      button: steps.length && ["Adopt into my policy", () => this.page.act("adopt_match", {})],
    });
  }

  async #showCheck(checked) {
    const section = this.find("checked");
    section.hidden = !checked;
    if (!checked) return;
    const [, words, list] = section.children;
    const accuracy = checked.accuracy?.message ??
      "To measure accuracy too, put the target photos in folders that are named after your classes.";
    const earlier = checked.accuracy && checked.isStale ? " You have edited the policy since." : "";
    words.replaceChildren(
      make("p", {}, checked.remainder.message),
      make("p", {}, accuracy, earlier),
    );
    const { tiles, sheets } = await this.page.api.pictures("least_alike");
    showPhotos(list, (await sheets).photos, tiles);
  }
}

function showPhotos(list, sheet, names) {
  if (list.children.length !== names.length) {
    list.replaceChildren(...names.map(() => make("canvas", { role: "img" })));
  }
  all(list, "canvas").forEach((canvas, index) => {
    canvas.title = canvas.ariaLabel = names[index];
    canvas.classList.toggle("av-coarse", sheet.height < 80);
    paint(/** @type {any} */ (canvas), sheet, index);
  });
}

function card({ title, low, high, range, ...curves }, shift, covered) {
  const curve = (side) => {
    const points = curves[side].map((height, at, { length }) =>
      `${(WIDTH * at) / (length - 1)},${(HEIGHT - 2) * (1 - height) + 2}`
    );
    const ends = side === "outputs" ? [] : [`${WIDTH},${HEIGHT}`, `0,${HEIGHT}`];
    return svg("polyline", { class: `av-of-${side}`, points: [...points, ...ends].join(" ") });
  };
  const band = { x: WIDTH * range[0], width: WIDTH * (range[1] - range[0]), y: HEIGHT + 2 };
  return make(
    "figure",
    {},
    make("h3", {}, title, shift ? make("small", {}, `${whole(covered)} covered`) : ""),
    shift ? make("p", {}, shift.message) : "",
    svg(
      "svg",
      { viewBox: `0 0 ${WIDTH} ${HEIGHT + 6}`, preserveAspectRatio: "none", "aria-hidden": true },
      ...["training", "target", "outputs"].map(curve),
      svg("rect", { ...band, height: 4 }),
    ),
    make("figcaption", {}, make("span", {}, `← ${low}`), make("span", {}, `${high} →`)),
  );
}
