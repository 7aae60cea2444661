import { all, finder, make, percent, write } from "../../shared/browser/dom.js";
import { Measurement } from "../../shared/viewer/measurement.js";
import { Viewer } from "../../shared/viewer/viewer.js";

/** The Compare page: the viewer, with controls for pinning a policy as A. */
export default class Compare extends Viewer {
  compares = true;

  /** @param {HTMLElement} root */
  constructor(root, data) {
    super(root, data);
    const find = (this.find = finder(root));
    root.classList.add("av-comparing");
    write(root.querySelector('[data-mode="pairs"]'), "Side by side");
    write(root.querySelector('[data-mode="after"]'), "B only");
    this.measurements.push(new Versus(find("versus"), this.api));
    const [name, chosen] = [find("pinning").children[0], find("kept").children[0]];
    const change = (request, then) =>
      this.send("pins", request, (pins) => {
        this.#showPins(pins);
        then?.();
      });
    find("pinning").onsubmit = (event) => {
      event.preventDefault();
      change({ do: "keep", name: name.value }, () => (name.value = ""));
    };
    chosen.onchange = () => change({ do: "choose", name: chosen.value });
    for (const button of all(find("versus"), "button[value]")) {
      button.onclick = () => change({ do: button.value });
    }
  }

  update(data, trigger, resumed) {
    super.update(data, trigger, resumed);
    // Errors are ignored here, since the grid reports them.
    this.api.json("pins", { do: "list" }).then((pins) => this.#showPins(pins), () => {});
  }

  #showPins({ names, pinned, freeName, removed, canPin }) {
    const { find } = this;
    find("pinning").hidden = !canPin;
    find("pinning").children[0].placeholder = `Name: ${freeName}`;
    find("kept").hidden = !names.length;
    const [chosen] = find("kept").children;
    chosen.replaceChildren(...names.map((value) => make("option", { value }, `A: ${value}`)));
    chosen.value = pinned;
    find("bring-back").hidden = !removed;
    write(find("bring-back"), `Bring back ${removed}`);
  }
}

/** Shows how A and B differ. Settings appear at once, and speed and faults when editing pauses. */
class Versus extends Measurement {
  #said;

  constructor(element, api) {
    super(element.querySelector("table"), api, "versus");
    this.list = element.querySelector("ul");
    this.element.append(
      make("caption", {}, "Speed and faults are measured when you pause editing."),
    );
  }

  showFrame({ differences }) {
    this.list.closest(".av-root").classList.toggle("av-pinned", Boolean(differences));
    if (this.#said === (this.#said = JSON.stringify(differences))) return;
    const lines = !differences
      ? ["Pin this policy as A, and then change it below."]
      : differences.length
      ? differences
      : ["A and B are the same. Change B with any slider."];
    this.list.replaceChildren(...lines.map((line) => make("li", {}, line)));
    this.element.hidden = !differences;
  }

  measureSoon(revision, { seed, step }) {
    if (!this.element.hidden) super.measureSoon(`${revision} ${seed} ${step}`);
  }

  show({ sides, titles, device }) {
    const row = (title, cells) => make("tr", {}, make("th", { scope: "row" }, title), ...cells);
    const share = (flag) => ({ samples, counts, intervals, unmeasured }) => {
      if (unmeasured.includes(flag)) return make("td", { title: "Not measured" }, "–");
      const range = intervals[flag].map(percent).join(" to ");
      const title = `${counts[flag]} of ${samples.toLocaleString("en")} outputs: ${range}`;
      return make("td", { title }, percent(counts[flag] / samples));
    };
    const speed = ({ rate }) =>
      make("td", { title: device }, Math.round(rate).toLocaleString("en"));
    const isFound = (flag) => flag === "faulty" || sides.some(({ counts }) => counts[flag]);
    this.element.replaceChildren(
      row("", [..."AB"].map((side) => make("th", { scope: "col" }, side))),
      row("Images a second", sides.map(speed)),
      ...Object.keys(titles).filter(isFound).map((flag) =>
        row(titles[flag], sides.map(share(flag)))
      ),
    );
  }
}
