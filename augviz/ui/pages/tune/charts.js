import { svg } from "../../shared/browser/dom.js";

const [WIDTH, HEIGHT, LEFT, BOTTOM, EDGE] = [460, 240, 48, 36, 10];
const whole = (share) => `${Math.round(100 * share)}%`;

export function drawCurves(entries) {
  const points = entries.flatMap(({ curve }) => curve);
  const x = scale([0, ...points.map(([epoch]) => epoch)], LEFT, WIDTH - EDGE);
  const y = scale(points.map((point) => point[2]), HEIGHT - BOTTOM, EDGE);
  const line = (entry) =>
    marked("polyline", entry, {
      points: entry.curve.map(([epoch, , accuracy]) => `${x(epoch)},${y(accuracy)}`).join(" "),
      "stroke-dasharray": entry.curve_seeds > 1 ? "none" : "4 3",
    });
  return chart(
    "Each policy's validation accuracy by epoch",
    [x, (epoch) => (epoch % 1 ? "" : epoch), "Epoch"],
    [y, whole, ""],
    entries.map(line),
  );
}

export function drawScatter(entries) {
  const measured = entries.filter(({ affinity }) => affinity !== null);
  const x = scale([1, ...measured.map(({ affinity }) => affinity)], LEFT, WIDTH - EDGE);
  const y = scale([0, ...measured.map(({ diversity }) => diversity)], HEIGHT - BOTTOM, EDGE);
  const dot = (entry) =>
    marked("circle", entry, {
      cx: x(entry.affinity),
      cy: y(entry.diversity),
      r: entry.colour ? 6 : 4,
    });
  const [across, down] = [
    "Affinity: accuracy that the clean model keeps",
    "Diversity: final training loss",
  ];
  return chart(`${down}, against ${across}`, [x, whole, across], [
    y,
    String,
    down,
  ], measured.map(dot));
}

/** Build a scale from values to pixels, with round `ticks` that enclose the values. */
function scale(values, from, to) {
  const [least, most] = [Math.min(...values), Math.max(...values)];
  const rough = (most - least || 0.5) / 6;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough);
  const first = Math.floor(least / step);
  const count = Math.max(1, Math.ceil(most / step) - first);
  const ticks = Array.from(
    { length: count + 1 },
    (_, at) => Number(((first + at) * step).toFixed(6)),
  );
  return Object.assign((value) => from + ((value / step - first) / count) * (to - from), { ticks });
}

function marked(tag, { key, name, words, colour, validation }, attributes) {
  const style = colour ? `--tint: ${colour}` : "";
  return svg(
    tag,
    { ...attributes, "data-key": key, style },
    svg("title", {}, `${name}: ${whole(validation)} ${words}`),
  );
}

function chart(label, [x, xText, xTitle], [y, yText, yTitle], marks) {
  const text = (words, attributes) =>
    svg("text", { "text-anchor": "middle", ...attributes }, words);
  return svg(
    "svg",
    {
      viewBox: `0 0 ${WIDTH} ${HEIGHT}`,
      role: "img",
      "aria-label": `${label}. The leaderboard has the numbers.`,
    },
    ...y.ticks.flatMap((
      tick,
    ) => [
      svg("line", { x1: LEFT, x2: WIDTH - EDGE, y1: y(tick), y2: y(tick) }),
      text(yText(tick), { x: LEFT - 6, y: y(tick) + 4, "text-anchor": "end" }),
    ]),
    ...x.ticks.map((tick) => text(xText(tick), { x: x(tick), y: HEIGHT - BOTTOM + 15 })),
    text(xTitle, { x: (LEFT + WIDTH) / 2, y: HEIGHT - 3 }),
    text(yTitle, { transform: `translate(11 ${(HEIGHT - BOTTOM) / 2}) rotate(-90)` }),
    ...marks.reverse(), // draw the best last, so that it lies on top
  );
}
