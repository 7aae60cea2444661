import { make } from "../browser/dom.js";
import { Slider } from "./slider.js";

const FORM_SIGNS = { Fixed: "=", Range: "↔", Distribution: "∼" };

/** The controls of one step, or of the policy's settings. See controls.py. */
export class Form {
  element = make("div", { className: "av-form" });
  #fields = new Map();
  #built;

  constructor(handlers) {
    this.handlers = handlers;
  }

  /** Show the controls. `owner`, such as the step's title, begins each accessible name. */
  show(controls, owner, isBeingEdited) {
    const outline = controls.map((each) => [
      each.id,
      each.label,
      each.kind === "slider" ? each.value.length === 2 : each.options,
    ]);
    if (this.#built !== (this.#built = JSON.stringify([owner, outline]))) {
      this.#build(controls, owner);
    }
    for (const control of controls) {
      if (!isBeingEdited(control.id)) this.#fields.get(control.id).show(control);
    }
  }

  follow(id, values) {
    this.#fields.get(id)?.follow?.(values);
  }

  #build(controls, owner) {
    const focused = this.element.contains(document.activeElement) &&
      document.activeElement.ariaLabel;
    const open = [...this.element.querySelectorAll("details[open] > summary")].map((each) =>
      each.textContent
    );
    const groups = new Map().set("", this.element);
    const many = new Set(controls.map(({ group }) => group)).size > 4;
    this.element.replaceChildren();
    this.#fields.clear();
    let last;
    for (const control of controls) {
      const { id, kind, label, group } = control;
      if (!groups.has(group)) {
        const isOpen = !many || open.includes(group);
        groups.set(group, make("details", { open: isOpen }, make("summary", {}, group)));
        this.element.append(groups.get(group));
      }
      const words = [kind === "form" ? "" : group, label].filter(Boolean).join(" ").toLowerCase();
      const field = FIELDS[kind](control, `${owner}: ${words}`, this.handlers);
      this.#fields.set(id, field);
      // The choice of fixed value, range or distribution goes beside the number's label.
      if (kind === "form") {
        (group ? groups.get(group).firstChild : last.firstChild).append(field.element);
      } else groups.get(group).append(last = field.element);
    }
    const inputs = [...this.element.querySelectorAll("input, select")];
    const again = inputs.find((each) => focused && each.ariaLabel === focused);
    if (again instanceof HTMLElement) again.focus();
  }
}

function row({ label, unit, help }, tag, ...children) {
  const words = make("span", {}, label, unit ? make("small", {}, ` ${unit}`) : "");
  const name = make("span", { className: "av-label", title: help }, words);
  return make(tag, { className: "av-field" }, name, ...children);
}

function select({ id, options }, ariaLabel, onSet) {
  const choices = options.map((value) => make("option", { value }, value));
  const element = make("select", { ariaLabel }, ...choices);
  element.onchange = () => onSet(id, element.value);
  return element;
}

const FIELDS = {
  slider(control, name, handlers) {
    const slider = new Slider(control, name, handlers);
    return {
      element: row(control, "div", slider.numbers, slider.rail),
      show: (control) => slider.show(control),
      follow: (values) => slider.follow(values),
    };
  },

  choice(control, name, { onSet }) {
    const input = select(control, name, onSet);
    return { element: row(control, "label", input), show: ({ value }) => (input.value = value) };
  },

  form(control, name, { onSet }) {
    const [input, sign] = [select(control, name, onSet), make("i", { ariaHidden: true })];
    const title = "One number for all images, a range to draw from, or a distribution";
    return {
      element: make("span", { className: "av-how", title }, sign, input),
      show: ({ value }) => (sign.textContent = FORM_SIGNS[input.value = value]),
    };
  },

  toggle(control, ariaLabel, { onSet }) {
    const input = make("input", { type: "checkbox", role: "switch", ariaLabel });
    input.onchange = () => onSet(control.id, input.checked);
    return { element: row(control, "label", input), show: ({ value }) => (input.checked = value) };
  },

  text(control, ariaLabel, { onSet }) {
    const input = make("input", { type: "text", ariaLabel, placeholder: control.placeholder });
    input.oninput = () => input.classList.add("av-typed");
    input.onchange = () => {
      input.classList.remove("av-typed");
      onSet(control.id, input.value);
    };
    return {
      element: row(control, "label", input),
      show: ({ value }) => input.matches(".av-typed:focus") || (input.value = value),
    };
  },

  names(control, ariaLabel, { onSet }) {
    const chips = control.options.map((value) =>
      make("button", { value }, value.replaceAll("_", " "))
    );
    const list = make("div", { className: "av-chips", role: "group", ariaLabel }, ...chips);
    for (const chip of chips) {
      chip.onclick = () => {
        chip.ariaPressed = String(chip.ariaPressed !== "true");
        const chosen = chips.filter((each) => each.ariaPressed === "true");
        onSet(control.id, chosen.map(({ value }) => value));
      };
    }
    return {
      element: row(control, "div", list),
      show({ value }) {
        for (const chip of chips) chip.ariaPressed = String(value.includes(chip.value));
      },
    };
  },
};
