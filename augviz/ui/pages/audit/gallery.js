import { make, paint } from "../../shared/browser/dom.js";

// Refresh rarely during an audit: finding the step to blame for each tile slows the audit down.
const WHILE_RUNNING_MS = 4000;

/** The worst outputs of one flag, each with its source and its reason. */
export class Gallery {
  #wanted;
  #shown = {};
  #isFetching = false;

  /** @param {HTMLElement} element */
  constructor(element, answer, api, { onChosen, onFailure }) {
    this.answer = answer;
    this.element = element;
    this.api = api;
    this.onChosen = onChosen;
    this.onFailure = onFailure;
  }

  async show(run, flag, { counts, isRunning }) {
    this.#wanted = { subject: `${run} ${flag}`, flag, count: counts[flag], isRunning };
    if (this.#isFetching) return;
    this.#isFetching = true;
    this.element.ariaBusy = "true";
    while (this.#isBehind()) {
      const wanted = this.#wanted;
      await this.#fetch(wanted.flag).catch(({ message }) => this.onFailure(message));
      this.#shown = { ...wanted, at: performance.now() };
    }
    this.#isFetching = false;
    this.element.ariaBusy = "false";
  }

  #isBehind() {
    const { subject, count, isRunning } = this.#wanted;
    const isDue = !isRunning || !this.#shown.count ||
      performance.now() - this.#shown.at > WHILE_RUNNING_MS;
    return subject !== this.#shown.subject || (count !== this.#shown.count && isDue);
  }

  async #fetch(flag) {
    const { worst, sheets: decoding } = await this.api.pictures("gallery", { flag });
    const sheets = await decoding;
    const tiles = worst.map((finding, index) =>
      this.#tile(finding, sheets[`source${index}`], sheets[`output${index}`])
    );
    this.element.replaceChildren(
      ...(tiles.length ? tiles : [make("li", { className: "av-none" }, "No output was flagged.")]),
    );
    this.answer.hidden = !worst.length || flag === "unchanged";
    this.answer.replaceChildren(...answerTo(worst));
    for (const { bitmap } of Object.values(sheets)) bitmap.close();
  }

  #tile({ id, epoch, name, partner_ids, reason, also }, ...sheets) {
    const [source, output] = sheets.map((sheet) => {
      const canvas = make("canvas", { className: sheet.width < 80 ? "av-coarse" : "" });
      paint(canvas, sheet, 0);
      return canvas;
    });
    const onclick = () =>
      this.api.json("choose_output", { epoch, ids: [id, ...partner_ids] }).then(
        this.onChosen,
        ({ message }) => this.onFailure(message),
      );
    const button = make(
      "button",
      { onclick, ariaLabel: `Inspect ${name}, epoch ${epoch}` },
      output,
      source,
    );
    const title = make("b", { title: name }, make("bdi", {}, name.split("/").slice(-2).join("/")));
    const words = also.length ? `${reason} Also: ${also.join(", ").toLowerCase()}.` : reason;
    return make(
      "li",
      {},
      button,
      make("p", {}, title, make("small", {}, `epoch ${epoch}`)),
      make("p", { title: words }, words),
    );
  }
}

/** Return a sentence that names the steps most often to blame for the worst outputs. */
function answerTo(worst) {
  const guilty = Map.groupBy(worst.filter(({ blame }) => blame), ({ blame }) => blame);
  const [first, ...others] = [...guilty].sort((a, b) => b[1].length - a[1].length);
  if (!first) return ["No single step is to blame for these outputs."];
  const name = (each) => make("b", {}, each[0].replaceAll("_", " "));
  const whole = worst.length > 1
    ? `${first[1].length} of the ${worst.length} worst outputs`
    : "the one flagged output";
  const rest = others.slice(0, 2).flatMap((each) => [", ", name(each), ` for ${each[1].length}`]);
  return ["The step ", name(first), ` is to blame for ${whole}`, ...rest, "."];
}
