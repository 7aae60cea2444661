import { make } from "../../shared/browser/dom.js";

const MOST_UNFOLDED = 12;

/**
 * Show the selected step's switch and drawn values, which the user can override. `onChange` gets
 * all of the step's overrides each time.
 */
export function showWhatIf(element, frame, onChange) {
  const focused = element.contains(document.activeElement) && document.activeElement.ariaLabel;
  const { title, where, help, gate, acts, canSwitch, change = {}, values = [] } = frame;
  const header = make(
    "header",
    {},
    make("h3", {}, title),
    make("small", {}, where ?? frame.caption),
  );
  if (canSwitch) {
    const toggle = make("input", {
      type: "checkbox",
      role: "switch",
      checked: acts,
      ariaLabel: "Run this step",
    });
    // Switching a second time removes the override.
    toggle.onchange = () => onChange({ ...change, on: "on" in change ? null : toggle.checked });
    header.append(make("label", {}, acts ? "On" : "Off", toggle));
  }
  const set = (key, value) => {
    const { [key]: _, ...others } = change.values ?? {};
    onChange({ ...change, values: value === undefined ? others : { ...others, [key]: value } });
  };
  const rows = values.flatMap((value) => row(value, value.key in (change.values ?? {}), set));
  const words = gate
    ? `${help} ${gate}`
    : "The image before the first step, fitted to the policy's size.";
  const advice = values.some(({ knob }) => knob)
    ? "Type another value. All other random draws stay the same."
    : "";
  const readings = [make("dl", {}, ...rows), make("p", {}, advice)];
  const open = element.querySelector("details")?.open || Object.keys(change.values ?? {}).length;
  const summary = make("summary", {}, `All ${values.length} drawn values`);
  const isFolded = values.length > MOST_UNFOLDED;
  element.replaceChildren(
    header,
    make("p", {}, words),
    ...(isFolded ? [make("details", { open }, summary, ...readings)] : readings),
  );
  [...element.querySelectorAll("input")].find(({ ariaLabel }) => ariaLabel === focused)?.focus();
}

function row(reading, isOverridden, set) {
  const name = reading.key.replaceAll("_", " ");
  const shown = reading.knob ? field(reading, name, set) : make("span", {}, inWords(reading.value));
  shown.classList.toggle("av-overridden", isOverridden);
  return [make("dt", {}, name), make("dd", {}, shown, make("small", {}, reading.unit))];
}

function field({ key, value, knob: { low, high, whole } }, ariaLabel, set) {
  const title = `From ${inWords(low)} to ${inWords(high)}. Clear it to restore the drawn value.`;
  const input = make("input", { inputMode: "decimal", value: inWords(value), ariaLabel, title });
  input.onchange = () => {
    const typed = input.value.trim().replace(",", ".").replace("−", "-");
    input.setCustomValidity(Number.isFinite(Number(typed)) ? "" : "Type a number.");
    if (input.reportValidity()) set(key, typed ? Number(typed) : undefined);
  };
  input.onkeydown = (event) => {
    const by = { ArrowUp: 1, ArrowDown: -1 }[event.key];
    if (!by) return;
    event.preventDefault();
    const step = whole || high - low > 30 ? 1 : 0.05;
    set(key, Math.min(high, Math.max(low, value + by * step)));
  };
  return input;
}

function inWords(value) {
  if (Array.isArray(value)) return value.map(inWords).join(", ");
  return typeof value === "number"
    ? String(Number(value.toFixed(Math.abs(value) < 10 ? 3 : 1)))
    : String(value);
}
