import { Api } from "../../shared/browser/api.js";
import { finder, make, save, write } from "../../shared/browser/dom.js";
import { PairBar } from "../../shared/browser/pair-bar.js";
import { showBlame, showVerdict } from "./blame.js";
import { Filmstrip } from "./filmstrip.js";
import { Lens } from "./lens.js";
import { showWhatIf } from "./what-if.js";

const SLOW_MS = 700;
const FIELDS = ["Seed", "Epoch", "Sample"];
const SAMPLE_HELP =
  "An id from open_dataset, a file's name, or your own id followed by the file's name";

/**
 * The Inspect page. The server holds the sample and its what-if changes. It answers each request
 * with a whole trace: the sample's picture and values after every step.
 */
export default class Inspect {
  #queue = Promise.resolve();
  #pending = 0;
  #chosen = null;
  #shown;

  /** @param {HTMLElement} root */
  constructor(root, data) {
    const find = (this.find = finder(root));
    this.root = root;
    this.mostCaseBytes = data.mostCaseBytes;
    this.api = new Api(data.api);
    this.filmstrip = new Filmstrip(find("filmstrip"), (key) => this.#choose(key));
    this.lens = new Lens(find("lens"));
    this.pairBar = new PairBar(find("pair-bar"), (change) => this.#request(change), "onchange");
    find("replay").onsubmit = (event) => {
      event.preventDefault();
      this.#request({
        typed: [...find("fields").querySelectorAll("input")].map(({ value }) => value),
      });
    };
    find("kinds").onclick = ({ target: { dataset, ariaPressed } }) => {
      if (!dataset.layer) return;
      const others = this.trace.layers.filter((layer) => layer !== dataset.layer);
      this.#request({ layers: ariaPressed === "true" ? others : [...others, dataset.layer] });
    };
    find("reset").onclick = () => this.#request({ reset: true });
    find("adopt").onclick = () => this.#request({ adopt: true });
    find("return").onclick = () => this.#request({ partner: 0 });
    find("save").onclick = () => this.#save().catch(({ message }) => this.#fail(message));
    find("open").onclick = () => find("case-file").click();
    find("case-file").onchange = ({ target }) =>
      this.#open(target.files[0]).then(() => (target.value = ""));
    root.ondragover = (event) =>
      event.dataTransfer.types.includes("Files") && event.preventDefault();
    root.ondrop = (event) => {
      if (!event.dataTransfer.files.length) return;
      event.preventDefault();
      this.#open(event.dataTransfer.files[0]);
    };
  }

  /** Fetch the trace again if the revision has changed, as when the user's file is saved. */
  update({ token, revision }) {
    if (`${token} ${revision}` === this.#shown) return;
    this.#shown = `${token} ${revision}`;
    this.#request({});
  }

  close() {
    this.isClosed = true;
  }

  async #open(file) {
    const most = this.mostCaseBytes;
    if (file?.size > most) {
      this.#fail(`This case cannot be opened: a case is at most ${most / 1e6} MB.`);
    } else if (file) await this.#request(file, "open_case");
  }

  /** Send a request. Requests are queued, so that each change builds on the one before. */
  #request(request, action = "trace") {
    const send = async () => {
      const slow = setTimeout(() => this.#say("Working…"), SLOW_MS);
      const trace = await this.api.pictures(action, request).finally(() => clearTimeout(slow));
      if (this.isClosed) return;
      this.#show({ ...trace, sheets: await trace.sheets });
      await this.api.showLink();
    };
    const refuse = ({ message }) => {
      this.#fail(message);
      if (request.typed) this.find("body").hidden = this.find("save").disabled = true;
      else if (this.trace) this.#choose(this.#chosen); // restore the refused value
    };
    this.root.ariaBusy = String(++this.#pending > 0);
    this.#queue = this.#queue.then(send).catch(refuse);
    return this.#queue.then(() => {
      this.#say("");
      this.root.ariaBusy = String(--this.#pending > 0);
    });
  }

  #show(trace) {
    const { find, trace: old } = this;
    this.#fail(trace.error);
    this.#showFields(trace.typed);
    find("body").hidden = Boolean(trace.error);
    find("save").disabled = !trace.canSave;
    if (trace.error) return;

    this.trace = trace;
    for (const button of find("kinds").children) {
      button.hidden = !trace.kinds.includes(button.dataset.layer);
      button.ariaPressed = String(trace.layers.includes(button.dataset.layer));
    }
    find("kinds").hidden = !trace.kinds.length;
    find("notes").hidden = !trace.notes.length;
    write(find("notes").firstElementChild, trace.notes.join(" "));
    find("adopt").hidden = !trace.canAdopt;
    find("return").hidden = !trace.isPartner;
    find("reset").hidden = !trace.frames.some(({ change }) => Object.keys(change ?? {}).length);
    find("legend").replaceChildren(
      ...trace.legend.map(([name, colour]) => make("li", { style: `--tint: ${colour}` }, name)),
    );
    showVerdict(find("verdict"), trace.blame);
    this.pairBar.show(trace.pair, trace.view);
    this.filmstrip.show(trace);
    const isSameSample = String(trace.typed) === String(old?.typed);
    const suspect = trace.frames.find(({ hasFailed }) => hasFailed) ?? trace.blame.suspects[0];
    this.#choose(
      isSameSample
        ? this.#chosen
        : (suspect?.key ?? trace.frames.findLast(({ partners }) => partners.length)?.key),
    );
    for (const { bitmap } of Object.values(old?.sheets ?? {})) bitmap.close();
    this.#time(trace);
  }

  /** Select a step. If switching it on has replaced its card by its layers, select the first. */
  #choose(key) {
    const { frames, blame } = this.trace;
    const isInside = (frame) => frame.key === key || (key && frame.key.startsWith(`${key}.`));
    const frame = frames.find(isInside) ?? frames.at(-1);
    this.#chosen = frame.key;
    this.filmstrip.mark(frame.key);
    this.lens.show(this.trace, frames.indexOf(frame));
    showWhatIf(
      this.find("what-if"),
      frame,
      (change) => this.#request({ change: [frame.key, change] }),
    );
    showBlame(
      this.find("blame"),
      blame,
      frame.key,
      (chosen, partner) => (partner ? this.#request({ partner }) : this.#choose(chosen)),
    );
  }

  /** Fetch each step's time. This comes after the pictures, since timing takes longer. */
  async #time(trace) {
    const isWanted = () => trace === this.trace && !this.isClosed && !this.#pending;
    for (let answer = { busy: true }; answer?.busy;) {
      await new Promise((resolve) => setTimeout(resolve, 400));
      answer = isWanted() ? await this.api.json("step_times").catch(() => null) : null;
      if (answer?.ms && trace === this.trace) this.filmstrip.showTimes(answer.ms);
    }
  }

  #showFields(typed) {
    const fields = this.find("fields");
    if (fields.childElementCount !== typed.length) {
      const labelled = typed.map((_, index) => {
        const name = FIELDS[index] ?? (typed.length > 4 ? `Partner ${index - 2}` : "Partner");
        const input = make("input", { required: index < 3, maxLength: 500, spellcheck: false });
        if (index > 1) {
          Object.assign(input, {
            className: "av-id",
            title: SAMPLE_HELP,
            placeholder: "Id or file name",
          });
        }
        return make("label", {}, name, input);
      });
      fields.replaceChildren(...labelled);
    }
    fields.querySelectorAll("input").forEach((input, index) => {
      input.value = typed[index];
      input.scrollLeft = input.scrollWidth; // keep the file's name in view
    });
  }

  async #save() {
    const file = await (await this.api.post("save_case", {})).blob();
    const [seed, epoch] = this.trace.typed;
    const stem = this.trace.name.split("/").at(-1).replace(/\.[^.]*$/, "");
    save(file, `case-seed${seed}-epoch${epoch}-${stem}.zip`);
  }

  #say(text) {
    write(this.find("status"), text);
    this.find("status").classList.toggle("av-waiting", Boolean(text));
  }

  #fail(message = "") {
    write(this.find("problem"), message);
    this.find("problem").hidden = !message;
  }
}
