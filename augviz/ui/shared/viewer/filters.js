import { finder, make, write } from "../browser/dom.js";
import { scrollToWidget } from "../browser/streamlit.js";

const TYPING_MS = 250;

/** The row that filters the images, chooses the labels to draw on them, and holds the legend. */
export class Filters {
  #typing;
  #legend = "";

  /** @param {HTMLElement} root */
  constructor(root, onView) {
    const find = (this.find = finder(root));
    find("search").oninput = ({ target }) => {
      clearTimeout(this.#typing);
      this.#typing = setTimeout(() => onView({ name: target.value, page: 0 }), TYPING_MS);
    };
    find("class").onchange = ({ target }) => onView({ class_name: target.value, page: 0 });
    find("split").onchange = ({ target }) => onView({ split: target.value, page: 0 });
    find("kinds").onclick = ({ target: { dataset } }) => {
      if (!dataset.layer) return;
      const others = this.layers.filter((layer) => layer !== dataset.layer);
      onView({ layers: others.length < this.layers.length ? others : [...others, dataset.layer] });
    };
    find("about").onclick = () => scrollToWidget("images");
  }

  showDataset({ classes, splits, kinds, about }) {
    for (const [name, values] of Object.entries({ class: classes, split: splits })) {
      const select = this.find(name);
      select.hidden = !values.length;
      if (select.offered === (select.offered = JSON.stringify(values))) continue;
      const chosen = select.value;
      select.replaceChildren(
        select.firstElementChild,
        ...values.map((value) => make("option", { value }, value)),
      );
      select.value = values.includes(chosen) ? chosen : "";
    }
    for (const button of this.find("kinds").children) {
      button.hidden = !kinds.includes(button.dataset.layer);
    }
    this.find("kinds").hidden = !kinds.length;
    write(this.find("about"), about);
  }

  showView({ name, class_name, split, layers }) {
    if (this.find("search") !== document.activeElement) this.find("search").value = name;
    this.find("class").value = class_name;
    this.find("split").value = split;
    this.layers = layers;
    for (const button of this.find("kinds").children) {
      button.ariaPressed = String(layers.includes(button.dataset.layer));
    }
  }

  showFrame({ legend, remarks, refusals }) {
    const refusal = this.find("refusal");
    write(refusal, refusal.title = refusals.join(" "));
    if (this.#legend === (this.#legend = JSON.stringify([legend, remarks]))) return;
    const keys = legend.map(([name, colour]) => make("li", { style: `--tint: ${colour}` }, name));
    if (remarks.length) keys.push(make("li", { className: "av-remark" }, remarks.join(" ")));
    this.find("legend").replaceChildren(...keys);
  }
}
