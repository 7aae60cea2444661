import { make, write } from "../../shared/browser/dom.js";

/** Show the output's flags and their explanation above the filmstrip. */
export function showVerdict(element, { flags, sentences, measuresFill }) {
  const badges = (flags.length ? flags : [{ title: "No flag" }]).map(({ title, isFault }) =>
    make("b", { className: isFault ? "av-fault" : "" }, title)
  );
  element.querySelector(".av-badges").replaceChildren(...badges);
  const said = sentences.join(" ") || "This output is within every threshold.";
  write(
    element.querySelector(".av-sentence"),
    measuresFill ? said : `${said} Fill is not measured.`,
  );
}

/**
 * List the steps that were applied, starting with the one whose removal helps most. Steps that were
 * applied to a mix partner have no key.
 */
export function showBlame(element, { measure, suspects }, chosen, onChoose) {
  const share = (value) => `${Math.round(100 * value)}%`;
  const head = [
    "Without",
    measure && `${measure.title}, now ${share(measure.share)}`,
    "Levels differ by",
  ].filter(Boolean);
  const rows = suspects.map(({ key, partner, title, where, without, effect }) => {
    const name = [make("b", {}, title), " ", make("small", {}, where)];
    /** @type {(Node | string)[]} */
    const cells = [
      make("button", {
        onclick: () => onChoose(key, partner),
        title: key ? "" : "Inspect the partner",
      }, ...name),
    ];
    if (measure) {
      const style = `--left: ${Math.min(without, measure.share)}; --now: ${measure.share}`;
      cells.push(make("span", { className: "av-repair", style }, make("i"), share(without)));
    }
    cells.push(effect.toFixed(1));
    return make(
      "tr",
      { className: key === chosen ? "av-chosen" : "" },
      ...cells.map((cell) => make("td", {}, cell)),
    );
  });
  const titles = make("tr", {}, ...head.map((title) => make("th", {}, title)));
  element.querySelector("table").replaceChildren(
    ...(rows.length
      ? [titles, ...rows]
      : [make("caption", {}, "No step was applied to this sample.")]),
  );
}
