import { make, percent } from "../../shared/browser/dom.js";

const EMPTY = {
  by_op: "No op was applied.",
  by_pair: "No two ops are clearly worse together than alone.",
  by_class: "These images have no classes.",
};

/** Show one flag's rate by op, by pair of ops and by class, sorted by its lower 95% bound. */
export function showTables(root, figures, flag) {
  for (const section of root.querySelectorAll("[data-table]")) {
    const { table } = section.dataset;
    const groups = figures[table].filter(({ telling }) => telling?.includes(flag) ?? true);
    groups.sort((a, b) => b.intervals[flag][0] - a.intervals[flag][0]);
    // A small group has a wide interval, which is allowed to run off the scale.
    const top = Math.min(
      1,
      1.3 * Math.max(0.01, ...groups.map(({ counts, samples }) => counts[flag] / samples)),
    );
    const rows = groups.map((group) => row(group, flag, top));
    section.lastElementChild.replaceChildren(
      rows.length ? make("table", {}, ...rows) : make("p", { className: "av-none" }, EMPTY[table]),
    );
  }
}

function row({ name, samples, counts, intervals, apart }, flag, top) {
  const [share, [low, high]] = [counts[flag] / samples, intervals[flag]];
  const style = Object.entries({ share, low, high }).map(([key, at]) =>
    `--${key}: ${100 * Math.min(1, at / top)}%`
  );
  const title = `${name}: ${counts[flag].toLocaleString("en")} of ${
    samples.toLocaleString("en")
  } outputs`;
  return make(
    "tr",
    { title: apart ? `${title}. Either op alone: at most ${percent(apart[flag])}` : title },
    make(
      "th",
      { scope: "row" },
      name,
      ...(apart ? [make("small", {}, ` ${percent(apart[flag])} alone`)] : []),
    ),
    make("td", {}, make("i", { style: style.join(";") })),
    make("td", {}, percent(share)),
    make("td", {}, `${percent(low)} to ${percent(high)}`),
    make("td", {}, `of ${samples.toLocaleString("en")}`),
  );
}
