import { make } from "../../shared/browser/dom.js";

/**
 * Show the summary at the top of a view: a conclusion, supporting lines and at most one button.
 * @param {HTMLElement} panel
 * @param {object} lead
 * @param {string} lead.sentence
 * @param {any[]} lead.lines Each line is text, or text and a button.
 * @param {string[]} [lead.warnings]
 * @param {string} [lead.note] Text to show in small print.
 * @param {string} [lead.verdict] The verdict, which sets the colour.
 * @param {any} [lead.button] The button's label and its click handler.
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
