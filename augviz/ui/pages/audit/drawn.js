import { make, percent, svg } from "../../shared/browser/dom.js";

const [WIDTH, HEIGHT] = [400, 170];

/** Show how often each op was applied, and histograms of crop areas and mix ratios. */
export function showDrawn(element, { by_op, samples, drawn }) {
  if (!element.firstChild) {
    element.append(
      make(
        "figure",
        {},
        make("figcaption", {}, "How often each op was applied"),
        make("div", { tabIndex: 0 }),
      ),
    );
  }
  const rows = by_op.map((op) => {
    const bar = make("i", { style: `--share: ${(100 * op.samples) / samples}%` });
    return make(
      "tr",
      {},
      make("th", { scope: "row" }, op.name),
      make("td", {}, bar),
      make("td", {}, percent(op.samples / samples)),
    );
  });
  element.firstChild.lastChild.replaceChildren(make("table", {}, ...rows));
  while (element.childElementCount > 1) element.lastChild.remove();
  element.append(...drawn.map(chart));
}

function chart({ name, counts, expected }) {
  const [top, across] = [1.05 * Math.max(...counts, ...(expected ?? [])), WIDTH / counts.length];
  const y = (count) => HEIGHT * (1 - count / top);
  const marks = counts.map((count, bin) =>
    svg(
      "rect",
      { x: bin * across + 1, y: y(count), width: across - 2, height: HEIGHT - y(count), rx: 2 },
      svg(
        "title",
        {},
        `${count.toLocaleString("en")} from ${percent(bin / counts.length)} to ${
          percent((bin + 1) / counts.length)
        }`,
      ),
    )
  );
  if (expected) {
    marks.push(
      svg("polyline", {
        points: expected.map((count, bin) => [(bin + 0.5) * across, y(count)]).join(" "),
      }),
    );
  }
  const ticks = [0, 0.25, 0.5, 0.75, 1].map((at) =>
    svg("text", {
      x: at * WIDTH,
      y: HEIGHT + 16,
      "text-anchor": at === 0 ? "start" : at === 1 ? "end" : "middle",
    }, percent(at))
  );
  const title = `${name}: ${
    expected ? "the share kept of the main image" : "the area that is kept"
  }`;
  const clipped = name.startsWith("cutmix")
    ? " Patches are cut off at the edge, so the actual shares are higher."
    : "";
  return make(
    "figure",
    {},
    make(
      "figcaption",
      {},
      title,
      make("small", {}, expected ? `The line is Beta(α, α).${clipped}` : ""),
    ),
    svg(
      "svg",
      { viewBox: `0 0 ${WIDTH} ${HEIGHT + 20}`, role: "img", "aria-label": title },
      ...marks,
      ...ticks,
    ),
  );
}
