import { make, write } from "./dom.js";

const photoInput = () => document.querySelector('[class*="st-key-upload-photos"] input[type=file]');

/** The controls for how the grid is looked at. Each reports its change through `onLook`. */
export class Toolbar {
  #choices = [];

  constructor(root, onLook) {
    this.root = root;
    const find = (this.find = (name) => root.querySelector(`.av-${name}`));
    find("modes").onclick = ({ target }) => target.dataset.mode && onLook({ mode: target.dataset.mode, page: 0 });
    find("focus").onchange = ({ target }) => onLook({ focus: Number(target.value) });
    find("count").onchange = ({ target }) => onLook({ count: Number(target.value), page: 0 });
    find("seed").onchange = ({ target }) => target.reportValidity() && onLook({ seed: target.valueAsNumber });
    find("reshuffle").onclick = () => onLook({ seed: (this.look.seed + 1) % 2 ** 53, page: 0 });
    find("previous").onclick = () => onLook({ page: Math.max(0, this.look.page - 1) });
    find("next").onclick = () => onLook({ page: this.look.page + 1 });
    find("own").onclick = () => photoInput()?.click();
    find("edit").onclick = () => document.querySelector(".st-key-policy")?.scrollIntoView({ behavior: "smooth" });
    this.wipe = find("wipe-control").querySelector("input");
    this.wipe.oninput = () => this.wipeTo(this.wipe.value);
    this.#takeDrops();
  }

  wipeTo(percent) {
    this.wipe.value = percent;
    this.root.style.setProperty("--wipe", `${this.wipe.value}%`);
  }

  showLook(look) {
    const { find } = this;
    if (look.seed !== this.look?.seed) find("seed").value = look.seed;
    this.look = look;
    for (const button of find("modes").children) button.ariaPressed = button.dataset.mode === look.mode;
    find("wipe-control").hidden = look.mode !== "wipe";
    find("focus").hidden = look.mode !== "draws";
    find("count").value = look.count;
  }

  showFrame({ tiles, page, pages }, mode) {
    const { find } = this;
    write(find("page"), mode === "draws" ? String(page + 1) : `${page + 1} / ${pages.toLocaleString("en")}`);
    find("previous").disabled = page === 0;
    find("next").disabled = page + 1 >= pages;
    if (mode !== "draws") return void (this.#choices = tiles);
    // The images on offer are those of the page that the user came from.
    if (!this.#choices.some(({ id }) => id === tiles[0].id)) this.#choices = [tiles[0]];
    const options = this.#choices.map(({ id, name }) => make("option", { value: id }, name));
    const select = find("focus");
    if (select.textContent !== this.#choices.map(({ name }) => name).join("")) select.replaceChildren(...options);
    select.value = tiles[0].id;
  }

  /** The editor lists them, a screen further down. */
  showHints(hints) {
    const button = this.find("edit");
    write(button, hints.length ? `Edit policy: ${hints.length} hint${hints.length > 1 ? "s" : ""} ↓` : "Edit policy ↓");
    button.title = hints.join("\n");
    button.classList.toggle("av-hinted", hints.length > 0);
  }

  say(text, isWaiting = false) {
    write(this.find("status"), text);
    this.find("status").title = text;
    this.find("status").classList.toggle("av-waiting", isWaiting);
  }

  /** Files dropped on the stage go to the uploader below it. */
  #takeDrops() {
    const { root } = this;
    root.ondragover = (event) => {
      if (!event.dataTransfer.types.includes("Files")) return;
      event.preventDefault();
      root.classList.add("av-dropping");
    };
    root.ondragleave = () => root.classList.remove("av-dropping");
    root.ondrop = async (event) => {
      event.preventDefault();
      root.classList.remove("av-dropping");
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

/** A dropped file, or all files under a dropped folder, named by their paths. */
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
