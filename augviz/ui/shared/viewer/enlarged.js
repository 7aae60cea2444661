import { all, make, write } from "../browser/dom.js";
import { Side } from "../browser/side.js";

const NAME_SIZE = 13;
const ZOOMS = [0.25, 0.5, 1, 2, 3, 4, 6, 8, 12, 16, 24, 32];

/** One tile, magnified without smoothing. The sliders above it keep working. */
export class Enlarged {
  index = null;

  /** @param {import("../browser/dom.js").Found} element */
  constructor(element, { onClose, onInspect, onManyDraws }) {
    this.element = element;
    this.onClose = onClose;
    this.find = (selector) => element.querySelector(selector);
    this.sides = ["Before", "After"].map((ariaLabel) => new Side({ role: "img", ariaLabel }));
    this.canvases = this.sides.map((side) => side.canvas);
    const [first, second] = all(element, "figure div");
    first.append(this.sides[0].element);
    second.append(this.sides[1].element);
    this.pane = second;
    first.onscroll = () => second.scrollTo(first.scrollLeft, first.scrollTop);
    second.onscroll = () => first.scrollTo(second.scrollLeft, second.scrollTop);
    for (const canvas of this.canvases) {
      canvas.onpointermove = (event) => this.#probe(canvas, event);
    }
    element.onclick = ({ target: { dataset } }) => {
      if (dataset.turn) this.#turn(Number(dataset.turn));
      if (dataset.zoom) this.#zoomTo(ZOOMS[ZOOMS.indexOf(this.zoom) + Number(dataset.zoom)]);
    };
    element.onkeydown = ({ key }) => {
      if (key === "Escape") this.close();
      if (key === "ArrowLeft" || key === "ArrowRight") this.#turn(key === "ArrowLeft" ? -1 : 1);
    };
    this.find(".av-close").onclick = () => this.close();
    this.find(".av-inspect-this").onclick = () => onInspect(this.index);
    this.find(".av-more").onclick = () => onManyDraws(this.gridState.tiles[this.index].id);
  }

  open(index) {
    if (!this.gridState?.after) return;
    this.index = index;
    this.element.hidden = false;
    this.show(this.gridState);
    const { offsetWidth, offsetHeight } = this.pane;
    const room = Math.min(
      offsetWidth / this.canvases[1].width,
      offsetHeight / this.canvases[1].height,
    );
    this.#zoomTo(ZOOMS.findLast((zoom) => zoom <= room) ?? ZOOMS[0]);
    write(this.find(".av-probe"), "Point at a pixel to read it.");
    this.element.focus({ preventScroll: true });
  }

  close() {
    if (this.index === null) return;
    this.element.hidden = true;
    this.onClose(this.index);
    this.index = null;
  }

  show(gridState) {
    this.gridState = gridState;
    if (this.index === null) return;
    this.index = Math.min(this.index, gridState.tiles.length - 1);
    const { name, id, epoch } = gridState.tiles[this.index];
    [gridState.before, gridState.after].forEach((picture, side) =>
      this.sides[side].show(picture, this.index, NAME_SIZE / (this.zoom ?? 1))
    );
    this.#zoomTo(this.zoom);
    write(this.find("h3"), name);
    write(this.find(".av-story"), gridState.captions[this.index]);
    const facts = {
      Size: `${gridState.after.sheet.height}×${gridState.after.sheet.width}`,
      Seed: gridState.seed,
      Epoch: epoch,
      Id: id,
    };
    const rows = Object.entries(facts).flatMap((
      [term, value],
    ) => [make("dt", {}, term), make("dd", {}, value)]);
    this.find("dl").replaceChildren(...rows);
  }

  #turn(by) {
    const count = this.gridState.tiles.length;
    this.index = (this.index + by + count) % count;
    this.show(this.gridState);
  }

  #zoomTo(zoom) {
    if (!zoom) return;
    // Zoom about the middle of the pane.
    const { pane } = this;
    const x = (pane.scrollLeft + pane.clientWidth / 2) / pane.scrollWidth;
    const y = (pane.scrollTop + pane.clientHeight / 2) / pane.scrollHeight;
    for (const canvas of this.canvases) canvas.style.width = `${canvas.width * zoom}px`;
    if (zoom === this.zoom) return;
    this.zoom = zoom;
    this.show(this.gridState);
    pane.scrollTo(
      x * pane.scrollWidth - pane.clientWidth / 2,
      y * pane.scrollHeight - pane.clientHeight / 2,
    );
    write(this.find(".av-zoom"), zoom < 1 ? `${zoom}×, pixels skipped` : `${zoom}×, exact pixels`);
  }

  #probe(pointed, { offsetX, offsetY }) {
    const shares = [offsetX / pointed.clientWidth, offsetY / pointed.clientHeight];
    const lines = this.canvases.map((canvas) => {
      const [x, y] = [canvas.width, canvas.height].map((side, axis) =>
        Math.max(0, Math.min(side - 1, Math.floor(shares[axis] * side)))
      );
      const [red, green, blue] = canvas.getContext("2d").getImageData(x, y, 1, 1).data;
      return `${canvas.ariaLabel} at x ${x}, y ${y}: ${red} ${green} ${blue}`;
    });
    write(this.find(".av-probe"), lines.join("\n"));
  }
}
