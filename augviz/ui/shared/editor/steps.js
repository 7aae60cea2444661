import { make, restyle, write } from "../browser/dom.js";
import { Form } from "./form.js";

/** The list of step cards. A card keeps its element, and so the focus, when its step moves. */
export class Steps {
  #cards = new Map();
  #dragged;

  /** @param {HTMLElement} element */
  constructor(element, handlers) {
    this.element = element;
    this.handlers = handlers;
  }

  /** Update the cards. Steps whose addresses are in `folded` start collapsed. */
  show(steps, { isOwn, alone, folded, isBeingEdited }) {
    const cards = steps.map((step) => {
      const known = this.#cards.get(step.address);
      const isSame = known?.step.title === step.title && known.isOwn === isOwn;
      return isSame
        ? known
        : this.#card(step, isOwn, !folded.has(step.address) && step.isOn && !step.note);
    });
    const focused = document.activeElement;
    if (
      cards.length !== this.element.children.length ||
      cards.some(({ element }, n) => element !== this.element.children[n])
    ) {
      this.element.replaceChildren(...cards.map(({ element }) => element));
      if (focused instanceof HTMLElement && this.element.contains(focused)) focused.focus();
    }
    this.#cards = new Map(steps.map(({ address }, n) => [address, cards[n]]));
    steps.forEach((step, n) => {
      const card = Object.assign(cards[n], { step });
      restyle(card.element, { depth: step.key.split(".").length - 1 });
      card.element.classList.toggle("av-off", !step.isOn);
      card.element.classList.toggle("av-aside", Boolean(alone) && !isRelated(alone, step.address));
      if (!isBeingEdited(`${step.address}:enabled`)) card.on.checked = step.isOn;
      card.solo.ariaPressed = String(alone === step.address);
      write(card.summary, step.summary);
      write(card.note, step.note ?? "");
      card.form.show(
        step.controls,
        step.key ? `Step ${step.key}, ${step.title}` : step.title,
        isBeingEdited,
      );
    });
  }

  follow(id, values) {
    this.#cards.get(id.split(":")[0])?.form.follow(id, values);
  }

  /** Show each step's time. `costs` maps step keys to milliseconds per batch. */
  showCosts(costs) {
    const longest = Math.max(...Object.values(costs), 0.001);
    for (const { step, cost, element } of this.#cards.values()) {
      write(cost, step.key in costs ? milliseconds(costs[step.key]) : "");
      restyle(element, { share: (costs[step.key] ?? 0) / longest });
    }
  }

  reveal(address) {
    const card = this.#cards.get(address);
    card?.fold(true);
    card?.element.scrollIntoView({ block: "nearest" });
    card?.name.focus({ preventScroll: true });
  }

  #card(step, isOwn, isOpen) {
    const { onSet, onEdit, onAlone, onAdd } = this.handlers;
    const { address, title } = step;
    const button = (className, text, label, onclick) =>
      make("button", { className, ariaLabel: `${label}: ${title}`, title: label, onclick }, text);
    const on = make("input", { type: "checkbox", role: "switch", ariaLabel: `${title} is on` });
    on.disabled = Boolean(step.isFixed);
    on.onchange = () => onSet(`${address}:enabled`, on.checked);
    const summary = make("small");
    const name = make(
      "button",
      { className: "av-fold", title: step.help },
      make("b", {}, title),
      summary,
    );
    const cost = make("em", { title: "This step's time per batch, when it runs alone" });
    const solo = button("av-icon av-solo", "", "Show alone", () => onAlone(address));
    const grip = button("av-grip", "⠿", "Drag to move, or press the up and down arrows");
    const remove = button("av-icon", "✕", "Remove", () => onEdit({ do: "remove", step: address }));
    const tools = isOwn ? [on, name, cost, solo] : [grip, on, name, cost, solo, remove];
    const header = step.isSettings
      ? make("header", {}, name)
      : make("header", { draggable: !isOwn }, ...tools);
    const [form, note] = [new Form(this.handlers), make("p")];
    const branch = make("button", { onclick: () => onAdd(address) }, "Add a branch");
    const body = make(
      "div",
      { className: "av-body" },
      form.element,
      note,
      step.takesBranches ? branch : "",
    );
    const element = make("li", { className: "av-step" }, header, body);
    const fold = (isOpen) => {
      body.hidden = !isOpen;
      name.ariaExpanded = String(isOpen);
    };
    fold(isOpen);
    name.onclick = () => fold(body.hidden);
    const card = { element, step, isOwn, on, name, summary, note, cost, solo, form, fold };
    grip.onkeydown = (event) => {
      const by = { ArrowUp: -1, ArrowDown: 1 }[event.key];
      if (!by) return;
      event.preventDefault();
      onEdit({ do: "move", step: address, by });
    };
    if (!step.isSettings) this.#letDrag(card, header);
    return card;
  }

  /** Let a card be dragged onto a sibling, whose place it then takes. */
  #letDrag(card, header) {
    const distance = () => {
      const [from, to] = [this.#dragged, card].map((each) => each?.step.key.split(".") ?? []);
      const areSiblings = from.length &&
        String(from.slice(0, -1)) === String(to.slice(0, from.length - 1));
      return areSiblings ? to[from.length - 1] - from.at(-1) || 0 : 0;
    };
    header.ondragstart = ({ dataTransfer }) => {
      this.#dragged = card;
      dataTransfer.effectAllowed = "move";
      dataTransfer.setData("application/x-augviz-step", card.step.address);
    };
    header.ondragend = () => {
      this.#dragged = null;
      for (const { element } of this.#cards.values()) delete element.dataset.drop;
    };
    card.element.ondragover = (event) => {
      if (!distance()) return;
      event.preventDefault();
      card.element.dataset.drop = distance() < 0 ? "above" : "below";
    };
    card.element.ondragleave = () => delete card.element.dataset.drop;
    card.element.ondrop = () => {
      const by = distance();
      if (by) this.handlers.onEdit({ do: "move", step: this.#dragged.step.address, by });
    };
  }
}

export function milliseconds(ms) {
  return ms < 0.1 ? "<0.1 ms" : `${ms.toFixed(1)} ms`;
}

/** Whether two addresses are equal, or one is a branch within the other. */
function isRelated(one, other) {
  const [shorter, longer] = [one, other].sort((a, b) => a.length - b.length);
  return longer.startsWith(shorter) && ["", "_", "."].includes(longer.charAt(shorter.length));
}
