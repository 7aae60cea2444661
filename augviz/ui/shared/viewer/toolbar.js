import { finder, make, write } from "../browser/dom.js";
import { photoInput } from "../browser/streamlit.js";

/** The controls for the view mode, seed and page. Each reports its change through `onView`. */
export class Toolbar {
  #choices = [];

  /** @param {HTMLElement} root */
  constructor(root, onView) {
    this.root = root;
    const find = (this.find = finder(root));
    find("modes").onclick = ({ target }) =>
      target.dataset.mode && onView({ mode: target.dataset.mode, page: 0 });
    find("focus").onchange = ({ target }) => onView({ focus: Number(target.value) });
    find("count").onchange = ({ target }) => onView({ count: Number(target.value), page: 0 });
    find("seed").onchange = ({ target }) =>
      target.reportValidity() && onView({ seed: target.valueAsNumber });
    find("reshuffle").onclick = () => onView({ seed: (this.view.seed + 1) % 2 ** 53, page: 0 });
    find("previous").onclick = () => onView({ page: Math.max(0, this.view.page - 1) });
    find("next").onclick = () => onView({ page: this.view.page + 1 });
    find("own").onclick = () => photoInput()?.click();
    this.wipe = find("wipe-control").querySelector("input");
    this.wipe.oninput = () => this.wipeTo(this.wipe.value);
    this.#takeDrops();
  }

  wipeTo(percent) {
    this.wipe.value = percent;
    this.root.style.setProperty("--wipe", `${this.wipe.value}%`);
  }

  showView(view) {
    const { find } = this;
    if (view.seed !== this.view?.seed) find("seed").value = view.seed;
    this.view = view;
    for (const button of find("modes").children) {
      button.ariaPressed = String(button.dataset.mode === view.mode);
    }
    find("wipe-control").hidden = view.mode !== "wipe";
    find("focus").hidden = view.mode !== "draws";
    find("count").value = view.count;
  }

  showFrame({ tiles, page, pages }, mode) {
    const { find } = this;
    write(
      find("page"),
      mode === "draws" ? String(page + 1) : `${page + 1} / ${pages.toLocaleString("en")}`,
    );
    find("previous").disabled = page === 0;
    find("next").disabled = page + 1 >= pages;
    if (mode !== "draws") return void (this.#choices = tiles);
    // "Many draws" offers the images of the page that the user came from.
    if (!this.#choices.some(({ id }) => id === tiles[0].id)) this.#choices = [tiles[0]];
    const options = this.#choices.map(({ id, name }) => make("option", { value: id }, name));
    const select = find("focus");
    if (select.textContent !== this.#choices.map(({ name }) => name).join("")) {
      select.replaceChildren(...options);
    }
    select.value = tiles[0].id;
  }

  say(text, isWaiting = false) {
    write(this.find("status"), text);
    this.find("status").title = text;
    this.find("status").classList.toggle("av-waiting", isWaiting);
  }

  /** Pass files that are dropped on the viewer to the uploader below it. */
  #takeDrops() {
    const { root } = this;
    root.ondragover = (event) => {
      if (!event.dataTransfer.types.includes("Files")) return;
      event.preventDefault();
      if (photoInput()) root.classList.add("av-dropping");
    };
    root.ondragleave = () => root.classList.remove("av-dropping");
    root.ondrop = async (event) => {
      event.preventDefault();
      root.classList.remove("av-dropping");
      if (!event.dataTransfer.types.includes("Files") || !photoInput()) return;
      const transfer = new DataTransfer();
      const items = [...event.dataTransfer.items].filter(({ kind }) => kind === "file");
      const found = items.map((item) => filesIn(item.webkitGetAsEntry(), item.getAsFile()));
      for (const file of (await Promise.all(found)).flat()) transfer.items.add(file);
      const input = photoInput();
      input.files = transfer.files;
      input.dispatchEvent(new Event("change", { bubbles: true }));
    };
  }
}

/** Return a dropped file, or all files under a dropped folder, named by their paths. */
async function filesIn(entry, file) {
  if (!entry) return [file];
  if (entry.isFile) {
    const content = await new Promise((resolve, reject) => entry.file(resolve, reject));
    return [new File([content], entry.fullPath.slice(1), { type: content.type })];
  }
  const [reader, files] = [entry.createReader(), []];
  for (;;) {
    const entries = await new Promise((resolve, reject) => reader.readEntries(resolve, reject));
    if (!entries.length) return files;
    files.push(...(await Promise.all(entries.map((each) => filesIn(each)))).flat());
  }
}
