import { make } from "../../shared/browser/dom.js";

/**
 * What a view leads with: its conclusion, a few lines in support, and at most one main button.
 * @param {HTMLElement} panel
 * @param {object} lead
 * @param {string} lead.sentence
 * @param {any[]} lead.lines Each is text, or text and a button.
 * @param {string[]} [lead.warnings]
 * @param {string} [lead.note] In small print.
 * @param {string} [lead.verdict] It chooses the colour.
 * @param {any} [lead.button] A label and what a click does.
 */
export function showLead(
  panel,
  { sentence, lines, warnings = [], note = "", verdict = "", button },
) {
  const lead = panel.querySelector(".av-lead");
  lead.setAttribute("data-verdict", verdict);
  lead.replaceChildren(
    make(
      "div",
      {},
      make("p", { className: "av-conclusion" }, sentence),
      ...lines.map((line) => make("p", {}, ...[line].flat())),
      ...warnings.map((words) => make("p", { className: "av-caveat" }, words)),
      ...(note ? [make("p", { className: "av-note" }, note)] : []),
    ),
    button ? make("button", { className: "av-primary", onclick: button[1] }, button[0]) : "",
  );
}
