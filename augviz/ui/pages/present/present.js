import { Api } from "../../shared/browser/api.js";
import { all, finder, paint, restyle, write } from "../../shared/browser/dom.js";
import { Side } from "../../shared/browser/side.js";
import { OpExamples } from "./op-examples.js";

const DRAWS = 1000;
/** The picture is this many times as wide as the font size of a class name. */
const NAMES_ACROSS = 38;
const DRAWS_A_PICTURE = 4;
const [SLIDE_MS, STOP_MS, SLOW_MS] = [2200, 90, 700];
const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** The Present page, which shows one large picture before and after, or examples of every op. */
export default class Present {
  #fetching;
  #isWanted = false;
  #playing = null;
  #images = 1;

  /** @param {HTMLElement} root */
  constructor(root, data) {
    const find = (this.find = finder(root));
    this.root = root;
    this.api = new Api(data.api);
    this.stops = data.stops;
    this.sides = [...find("frames").querySelectorAll("figure")].map((figure) => {
      const side = new Side({ role: "img" });
      figure.prepend(side.element);
      return side;
    });
    this.opExamples = new OpExamples(find("op-examples"), this.api);
    find("level").max = data.stops - 1;
    find("level").oninput = ({ target }) => this.#go({ stop: target.valueAsNumber });
    find("wipe").oninput = ({ target }) => root.style.setProperty("--wipe", `${target.value}%`);
    find("views").onclick = ({ target }) => target.value && this.#go({ view: target.value });
    find("previous").onclick = () => this.#turn(-1);
    find("next").onclick = () => this.#turn(1);
    find("again").onclick = () => this.#redraw(1);
    find("play").onclick = () => this.#toggle("play", this.#slideshow());
    find("grow").onclick = () => this.#toggle("grow", this.#growth());
    find("screen").onclick =
      () => (document.fullscreenElement ? document.exitFullscreen() : root.requestFullscreen());
    find("tuned").onclick = () => this.#go({ stop: null });
    // Take the focus back from a clicked control, or it would swallow the arrow keys and Space.
    root.onpointerup = () =>
      this.slide?.view !== "ops" && setTimeout(() => root.focus({ preventScroll: true }));
    find("screen").hidden = !document.fullscreenEnabled;
    document.addEventListener("keydown", this.#onKey);
  }

  update(data, _, resumed) {
    all(this.root, '[value="versus"]')[0].hidden = !data.hasPinned;
    this.opExamples.list(data.ops);
    if (data.token === this.token) return;
    this.token = data.token;
    this.slide = resumed?.view.slide ?? data.slide;
    this.#go({});
  }

  close() {
    this.isClosed = true;
    this.#playing = null;
    this.opExamples.stop();
    document.removeEventListener("keydown", this.#onKey);
  }

  #onKey = (event) => {
    const { key, target, ctrlKey, metaKey, altKey } = event;
    const isElsewhere = !this.root.contains(target) &&
      target.closest("input, textarea, [role=dialog]");
    const isItsOwn = key.startsWith("Arrow")
      ? target.type === "range"
      : key === " " && target.matches("button");
    if (ctrlKey || metaKey || altKey || isElsewhere || isItsOwn || !this.slide) return;
    const press = (name) => () => this.find(name).click();
    const always = { ArrowLeft: press("previous"), ArrowRight: press("next"), f: press("screen") };
    // A presenter's remote control sends Page Up and Page Down.
    const onSlides = {
      PageUp: press("previous"),
      PageDown: press("next"),
      ArrowDown: press("again"),
      ArrowUp: () => this.#redraw(-1),
      " ": press("play"),
      m: press("grow"),
    };
    const keys = this.slide.view === "ops" ? always : { ...always, ...onSlides };
    const action = keys[key] ?? keys[key.toLowerCase()];
    if (!action) return;
    event.preventDefault();
    action();
  };

  #turn(by) {
    this.#go({ image: (this.slide.image + by + this.#images) % this.#images, draw: 0 });
  }

  #redraw(by) {
    this.#go({ draw: (this.slide.draw + by + DRAWS) % DRAWS });
  }

  /** Apply a change that the user made, and stop any animation that is playing. */
  #go(change) {
    this.#mark(null);
    this.#show(change);
  }

  *#slideshow() {
    for (;;) {
      const draw = (this.slide.draw + 1) % DRAWS;
      const image = (this.slide.image + (draw % DRAWS_A_PICTURE ? 0 : 1)) % this.#images;
      yield [{ draw, image }, SLIDE_MS];
    }
  }

  *#growth() {
    for (let stop = 0; stop < this.stops; stop++) {
      yield [{ stop }, stop && stop < this.stops - 1 ? STOP_MS : 1200];
    }
    yield [{ stop: null }, 0];
  }

  async #toggle(name, steps) {
    if (this.find(name).ariaPressed === "true") return this.#go({});
    this.#mark(steps, name);
    for (const [change, ms] of steps) {
      await Promise.all([this.#show(change), sleep(ms)]);
      if (this.#playing !== steps) return;
    }
    this.#go({});
  }

  #mark(steps, name) {
    this.#playing = steps;
    for (const each of ["play", "grow"]) this.find(each).ariaPressed = String(each === name);
    this.find("words").ariaLive = steps ? "off" : "polite";
  }

  /** Show a changed slide. One request runs at a time, and the next one uses the latest state. */
  #show(change) {
    const { root, find } = this;
    const { view } = (this.slide = { ...this.slide, ...change });
    root.dataset.view = view;
    for (const button of find("views").children) button.ariaPressed = String(button.value === view);
    [find("slide").hidden, find("op-examples").hidden] = [view === "ops", view !== "ops"];
    this.opExamples.stop();
    this.#isWanted = true;
    return (this.#fetching ??= this.#fetch());
  }

  async #fetch() {
    this.root.ariaBusy = "true";
    while (this.#isWanted && !this.isClosed) {
      this.#isWanted = false;
      const { slide } = this;
      const slow = setTimeout(() => this.#say("Getting ready…"), SLOW_MS);
      try {
        const frame = await this.api.pictures("slide", { slide, exact: !this.#playing });
        this.#paint(frame, await frame.sheets, slide);
        this.#fail("");
      } catch ({ message }) {
        this.#mark(null);
        this.#fail(message);
      }
      clearTimeout(slow);
      this.#say("");
      if (!this.#isWanted && !this.#playing && !this.isClosed) await this.api.showLink();
    }
    this.#fetching = null;
    this.root.ariaBusy = "false";
    if (this.slide.view === "ops" && !this.isClosed) this.opExamples.show(this.slide.image);
  }

  #paint(frame, sheets, { image, stop }) {
    const { name, images, captions, titles, label, own, boxes } = frame;
    const { find, sides } = this;
    const said = captions.map((
      each,
    ) => (each === "unchanged" ? "Left as it is" : each[0].toUpperCase() + each.slice(1)));
    const words = said[1] ? `A: ${said[0]}\nB: ${said[1]}` : said[0];
    sides.forEach(({ element }, number) => write(element.nextElementSibling, titles[number]));
    sides[0].show(
      { sheet: sheets.before, tint: sheets.beforeTint, shapes: frame.shapesBefore, boxes },
      0,
      sheets.before.width / NAMES_ACROSS,
    );
    sides[1].show(
      { sheet: sheets.after, tint: sheets.afterTint, shapes: frame.shapesAfter, boxes },
      0,
      sheets.after.width / NAMES_ACROSS,
    );
    if (sheets.sharp) paint(sides[0].canvas, sheets.sharp, 0);
    sides[0].canvas.ariaLabel = said[1] ? `${name}: ${said[0]}` : `${name}, the original`;
    sides[1].canvas.ariaLabel = `${name}: ${said.at(-1)}`;
    const { width, height } = sheets.after;
    for (const sheet of Object.values(sheets)) sheet.bitmap.close();
    restyle(this.root, {
      aspect: width / height,
      scaling: Math.max(width, height) < 100 ? "pixelated" : "auto",
    });
    this.#images = images;
    write(find("title"), `${name} · ${(image % images) + 1} of ${images.toLocaleString("en")}`);
    write(find("words"), words);
    const level = label + ((stop ?? own) === own ? ", as we use it" : "");
    write(this.root.querySelector("output"), find("level").ariaValueText = level);
    find("tuned").disabled = (stop ?? own) === own;
    if (!this.#isWanted) find("level").value = stop ?? own;
  }

  #say(text) {
    write(this.find("status"), text);
    this.find("status").classList.toggle("av-waiting", Boolean(text));
  }

  #fail(message) {
    write(this.find("error"), message);
    this.find("error").hidden = !message;
  }
}
