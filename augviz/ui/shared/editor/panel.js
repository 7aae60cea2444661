import { all, finder, make, save, write } from "../browser/dom.js";
import { Measurement } from "../viewer/measurement.js";
import { Form } from "./form.js";
import { Gallery } from "./gallery.js";
import { milliseconds, Steps } from "./steps.js";

const MOST_FILE_BYTES = 1_000_000;
const TYPED = "augviz-typed-policy";

/** The editor beside the grid: the steps, the output's settings, and the policy as text. */
export class Panel {
  #added = "";
  #text = "";
  #isTextTyped = false;

  /** `handlers.send` makes a request once the edits before it are done. */
  constructor(root, api, handlers) {
    const find = (this.find = finder(root));
    const { send, onError, photo } = (this.handlers = handlers);
    const onEdit = (request) => send("edit", request);
    const gallery = new Gallery(root.querySelector("dialog"), api);
    const choose = (catalog, then) =>
      gallery.open(catalog, photo(), then).catch(({ message }) => onError(message));
    const onAdd = (step) =>
      choose(
        "ops",
        (name) => send("edit", { do: "add", step, name }, ({ added }) => (this.#added = added)),
      );
    this.steps = new Steps(find("steps"), { ...handlers, onEdit, onAdd });
    this.settings = new Form(handlers);
    find("output").append(this.settings.element);
    this.costs = new Costs(find("speed"), api, this.steps);
    find("add").onclick = () => onAdd("");
    find("presets").onclick = () => choose("presets", (name) => onEdit({ do: "preset", name }));
    find("undo").onclick = () => onEdit({ do: "undo" });
    find("redo").onclick = () => onEdit({ do: "redo" });
    find("backend").onchange = ({ target }) => onEdit({ do: "backend", name: target.value });
    find("download").onclick = () => this.#download(api);
    find("open").onclick = () => find("file").click();
    find("file").onchange = ({ target }) => this.#open(target);
    find("as-text").onclick = () => this.#showText(find("json").hidden);
    this.box = find("json").querySelector("textarea");
    this.box.oninput = () => this.#keepTyped(this.box.value);
    if (sessionStorage.getItem(TYPED) !== null) {
      this.#keepTyped(this.box.value = sessionStorage.getItem(TYPED));
      this.#sayOfText("This text has not been applied.");
      this.#showText(true);
    }
    this.box.onchange = find("apply").onclick = () => this.#applyText();
    find("revert").onpointerdown = find("revert").onclick = () => this.#resetText();
  }

  /**
   * Update the panel. `folded` holds the addresses of the steps that start collapsed, because their
   * sliders are already shown above the grid.
   */
  show(panel, alone, folded, isBeingEdited) {
    const { find } = this;
    const { steps, hints, settings, offer, backends, isOwn = false } = panel;
    write(find("subject"), panel.title);
    find("undo").disabled = !panel.canUndo;
    find("redo").disabled = !panel.canRedo;
    for (const each of all(find("panel"), "[data-for-policy]")) each.hidden = isOwn;
    find("hints").replaceChildren(...hints.map((hint) => make("li", {}, hint)));
    find("empty").hidden = steps.length > 0;
    this.steps.show(steps, { isOwn, alone, folded, isBeingEdited });
    if (steps.some(({ address }) => address === this.#added)) {
      this.steps.reveal(this.#added);
      this.#added = "";
    }
    find("offer").hidden = !offer;
    if (isOwn) return this.#showText(false);
    if (offer) {
      const [words, button] = find("offer").children;
      write(words, offer.words);
      write(button, offer.label);
      button.onclick = () =>
        Object.entries(offer.values).map((each) => this.handlers.onSet(...each));
    }
    this.settings.show(settings, "Output", isBeingEdited);
    const { size, views } = panel;
    write(find("output-summary"), `${size} · ${views} view${views > 1 ? "s" : ""}`);
    if (!find("backend").children.length) {
      find("backend").append(
        ...Object.entries(backends).map(([value, name]) => make("option", { value }, name)),
      );
    }
    find("backend").value = panel.backend;
    this.#text = panel.text;
    if (!this.#isTextTyped) this.#resetText();
  }

  follow(id, values) {
    this.steps.follow(id, values);
    this.settings.follow(id, values);
  }

  /** Show why an edit was refused. The message stays until the next edit. */
  refuse(message) {
    write(this.find("refused"), message);
    this.find("refused").hidden = !message;
  }

  #showText(isShown) {
    this.find("json").hidden = !isShown;
    this.find("stack").hidden = isShown;
    if (isShown) this.find("output").open = false;
    this.find("as-text").ariaPressed = String(isShown);
  }

  #resetText() {
    if (this.box.value !== this.#text) this.box.value = this.#text;
    this.#keepTyped(null);
    this.#sayOfText("");
  }

  /** Store JSON that has not been applied yet, so that it survives a visit to another page. */
  #keepTyped(text) {
    this.#isTextTyped = text !== null;
    if (text === null) sessionStorage.removeItem(TYPED);
    else sessionStorage.setItem(TYPED, text);
  }

  /** Apply the JSON. If it is refused, it stays in the box with the reason, even after edits. */
  #applyText() {
    if (!this.#isTextTyped) return;
    const text = this.box.value;
    const taken = () => {
      if (this.box.value === text) this.#keepTyped(null);
      this.#sayOfText("");
    };
    this.handlers.send("edit", { do: "text", text }, taken, (message) => this.#sayOfText(message));
  }

  #sayOfText(message) {
    write(this.find("typo"), message);
    this.find("typo").hidden = this.find("revert").hidden = !message;
  }

  async #download(api) {
    await this.handlers.settled();
    if (!this.find("typo").hidden) {
      this.#showText(true);
      return this.refuse("Correct the JSON or discard it, and then download the policy.");
    }
    try {
      save(await (await api.post("policy_file", {})).blob(), "policy.json");
    } catch ({ message }) {
      this.refuse(message);
    }
  }

  #open(input) {
    const [file, reader] = [input.files[0], new FileReader()];
    if (!file) return;
    reader.onload = () => {
      const content = String(reader.result).split(",")[1] ?? "";
      this.handlers.send("open_policy", { name: file.name, content });
    };
    if (file.size > MOST_FILE_BYTES) this.refuse("A policy file is at most 1 MB.");
    else reader.readAsDataURL(file);
    input.value = "";
  }
}

/** Shows the policy's speed below the steps, and each step's time on its card. */
class Costs extends Measurement {
  constructor(element, api, steps) {
    super(element.closest(".av-panel"), api, "costs");
    this.rate = element.firstElementChild;
    this.detail = element.lastElementChild;
    this.steps = steps;
  }

  show({ rate, views, device, batch, whole, output, steps }) {
    const each = views > 1 ? `, ${views} views each` : "";
    write(this.rate, `${Math.round(rate).toLocaleString("en")} images a second${each}`);
    write(this.detail, `${milliseconds(whole)} for a batch of ${batch}`);
    this.detail.title = device;
    write(this.element.querySelector(".av-output em"), output ? milliseconds(output) : "");
    this.steps.showCosts(steps);
  }
}
