import { make, restyle, write } from "../browser/dom.js";
import { Side } from "../browser/side.js";

const GAP = { across: 16, down: 6, seam: 3 };
const [CAPTION_LINE, NAME_SIZE] = [16, 10];
const [SMALLEST_TILE, MOST_LINES] = [100, 12];

/** The grid of tiles. Its element is never replaced, and `data-frame` counts its repaints. */
export class Grid {
  #tiles = [];
  #painted = 0;
  #shape = "";
  #lines = 2;
  #tileWidth = SMALLEST_TILE;

  /** @param {HTMLElement} element */
  constructor(element, { onChoose, onEnlarge, onWipe }) {
    this.element = element;
    this.onChoose = onChoose;
    this.onEnlarge = onEnlarge;
    this.onWipe = onWipe;
    this.observer = new ResizeObserver(() => this.#fitCaptions(true));
    this.observer.observe(element.parentElement);
  }

  show(
    { tiles, captions, captionsBefore, blends, blendsBefore, mode, views, before, after, exact },
  ) {
    const { element } = this;
    // On Compare, "Many draws" shows the two policies side by side.
    const isDrawn = mode === "draws";
    if (isDrawn && captionsBefore.length) mode = "pairs";
    const shape = [
      mode,
      tiles.length,
      before.sheet.width,
      before.sheet.height,
      after.sheet.width,
      after.sheet.height,
    ];
    if (String(shape) !== this.#shape) {
      this.#shape = String(shape);
      this.layout = { mode, picture: after.sheet };
      this.#build(tiles.length, mode);
    }
    this.#tiles.forEach((tile, index) => {
      const { name, title, epoch } = tiles[index];
      if (tile.source !== before) {
        tile.before.show(tile.source = before, index, this.#textSize(before));
        tile.button.ariaLabel = `Inspect ${name}`;
        tile.magnify.ariaLabel = `Enlarge ${name}`;
      }
      tile.after.show(after, index, exact ? this.#textSize(after) : 0); // text would slow a drag
      write(
        tile.name,
        isDrawn ? `epoch ${epoch}` : views > 1 ? `view ${epoch + 1} · ${title}` : title,
      );
      const [earlier, own = ""] = [captionsBefore[index], captions[index]];
      write(tile.caption, earlier ? beyond(own, earlier, blends[index]) : own);
      write(tile.earlier, earlier ? beyond(earlier, own, blendsBefore[index]) : "");
    });
    this.original?.show(before, 0, this.#textSize(before));
    if (exact) this.#fitCaptions();
    Object.assign(element.dataset, { frame: ++this.#painted, exact });
  }

  #textSize({ sheet, boxes }) {
    return boxes ? (NAME_SIZE * sheet.width) / this.#tileWidth : 0;
  }

  focus(index) {
    this.#tiles[index]?.button.focus({ preventScroll: true });
  }

  #build(count, mode) {
    this.#tiles = Array.from({ length: count }, (_, index) => this.#tile(index));
    this.element.dataset.mode = mode;
    this.element.replaceChildren(...this.#tiles.map((tile) => tile.figure));
    this.original = mode === "draws" ? this.#original() : null;
    this.#fitCaptions(true);
  }

  /** Add the original image, which is the first tile in "Many draws". */
  #original() {
    const picture = new Side();
    const frame = make(
      "div",
      { className: "av-original" },
      picture.element,
      make("span", { className: "av-name" }, "original"),
    );
    this.element.prepend(make("figure", {}, frame));
    return picture;
  }

  #tile(index) {
    const [before, after] = ["av-before", "av-after"].map((className) => new Side({ className }));
    const [name, earlier, caption] = [
      make("span", { className: "av-name" }),
      make("span"),
      make("span"),
    ];
    const button = make("button", { className: "av-tile" }, before.element, after.element, name);
    const magnify = make("button", {
      className: "av-magnify",
      onclick: () => this.onEnlarge(index),
    }, "Enlarge");
    let wiped = 0;
    button.onpointerdown = () => (wiped = 0);
    button.onpointermove = (event) => {
      if (this.layout.mode !== "wipe" || !event.buttons) return;
      const { left, width } = button.getBoundingClientRect();
      wiped += Math.abs(event.movementX);
      this.onWipe((100 * (event.clientX - left)) / width);
    };
    button.onclick = (event) => (wiped < 4 || !event.detail) && this.onChoose(index);
    return {
      figure: make("figure", {}, button, magnify, make("figcaption", {}, earlier, caption)),
      button,
      magnify,
      before,
      after,
      name,
      earlier,
      caption,
    };
  }

  /** Add caption lines until no caption is cut off. Only a fresh layout removes lines again. */
  #fitCaptions(isAnew = false) {
    if (!this.layout) return;
    if (isAnew) this.#arrange(2);
    const isCut = ({ caption: { parentElement: box } }) => box.scrollHeight > box.clientHeight + 2;
    while (this.#lines < MOST_LINES && this.#tiles.some(isCut)) this.#arrange(this.#lines + 1);
  }

  /** Pick the number of columns at which the pictures are largest and all in view. */
  #arrange(lines) {
    this.#lines = lines;
    const { mode, picture } = this.layout;
    const { clientWidth, clientHeight } = this.element.parentElement;
    const [count, across] = [this.element.childElementCount, mode === "pairs" ? 2 : 1];
    const aspect = picture.width / picture.height;
    const fitAcross = (columns) =>
      ((clientWidth + GAP.across) / columns - GAP.across - GAP.seam) / across;
    const fitDown = (rows) => (clientHeight / rows - GAP.down - lines * CAPTION_LINE - 4) * aspect;
    let best = { columns: 1, width: 0 };
    for (let columns = 1; columns <= count; columns++) {
      const width = Math.min(fitAcross(columns), fitDown(Math.ceil(count / columns)));
      if (width > best.width + 1) best = { columns, width };
    }
    if (best.width < SMALLEST_TILE) {
      const columns = Math.max(1, Math.floor(clientWidth / (across * SMALLEST_TILE * 1.1)));
      best = { columns, width: fitAcross(columns) };
    }
    const width = (this.#tileWidth = Math.floor(best.width));
    restyle(this.element, {
      columns: best.columns,
      tile: `${across * width + (across - 1) * GAP.seam}px`,
      height: `${Math.round(width / aspect)}px`,
      lines,
      scaling: width >= 2 * picture.width ? "pixelated" : "auto",
    });
  }
}

/**
 * Return the phrases of `own` that `other` lacks. Blends are always kept, because a blended tile
 * would seem to have the wrong name without them.
 */
function beyond(own, other, blends = []) {
  const shared = new Set(other.split(", "));
  const rest = blends.reduce((words, blend) => words.replace(blend, ""), own).split(", ");
  return [...rest.filter((phrase) => phrase && !shared.has(phrase)), ...blends].join(", ") ||
    "nothing more";
}
