/**
 * Pictures of equal size, stacked from top to bottom. `width` and `height` are those of one.
 * @typedef {{bitmap: ImageBitmap, width: number, height: number}} Sheet
 */

/**
 * A response with pictures. `sheets` is a promise, so decoding does not delay the next request.
 * @typedef {{sheets: Promise<Record<string, Sheet>>} & Record<string, any>} Pictures
 */

const LONGEST_SENT = 17_000; // enough for the server to report that a link is too long
const ENDED = 403;
const LOST = "The augviz server does not answer. This tab will reconnect when it is back.";
const JPEG_START = 0xff;
/** @type {ImageBitmapOptions} */
const EXACT = { colorSpaceConversion: "none" };
const currentLink = () => location.hash.slice(1);

// Pasting a link into an open tab changes only the fragment, so reload to apply it.
addEventListener("hashchange", () => /^v\d/.test(currentLink()) && location.reload());

/** Calls the server's actions for one tab. A refused request throws the server's message. */
export class Api {
  #joined;
  #links = Promise.resolve();

  /** @param {string} path */
  constructor(path) {
    this.path = path;
  }

  /**
   * @param {string} action
   * @param {object} request
   */
  async json(action, request = {}) {
    return (await this.post(action, request)).json();
  }

  /** Restore this tab's last session, and apply its link. Returns null if it has neither. */
  async resume(token) {
    this.token = token;
    const earlier = sessionStorage.getItem(this.path) ?? "";
    const link = earlier === token ? "" : currentLink();
    sessionStorage.setItem(this.path, token);
    if (earlier === token || !(earlier || link)) return null;
    const { link: own, work, tab } = JSON.parse(
      sessionStorage.getItem(`${this.path}place`) ?? "{}",
    );
    const request = { earlier, work, tab, link: link.slice(0, LONGEST_SENT), is_own: link === own };
    return await this.json("resume", request);
  }

  /** Bring the address bar up to date. Calls are queued, so that the last one wins. */
  showLink() {
    const write = async () => {
      const place = await this.json("address"), { link } = place;
      sessionStorage.setItem(`${this.path}place`, JSON.stringify(place));
      if (link !== currentLink()) {
        history.replaceState(
          history.state,
          "",
          location.pathname + location.search + (link && `#${link}`),
        );
      }
    };
    // Errors are ignored here, since the next request for pictures reports a lost server.
    return (this.#links = this.#links.then(write).catch(() => {}));
  }

  /** Call `resume` once for each session, and rerun the page if it restored anything. */
  async join(token, trigger) {
    if (token === this.token) return this.#joined.then(() => null);
    const resumed = await (this.#joined = this.resume(token).catch(() => null));
    if (resumed) trigger("changed", true);
    return resumed;
  }

  /**
   * @param {string} action
   * @param {object} request
   * @returns {Promise<Pictures>}
   */
  async pictures(action, request = {}) {
    const body = await (await this.post(action, request)).arrayBuffer();
    const start = 4 + new DataView(body).getUint32(0);
    const frame = JSON.parse(new TextDecoder().decode(new Uint8Array(body, 4, start - 4)));
    return { ...frame, sheets: decode(body, start, frame) };
  }

  /**
   * @param {string} action
   * @param {object | Blob} request
   * @returns {Promise<Response>}
   */
  async post(action, request) {
    if (action !== "resume") await this.#joined;
    const response = await fetch(this.path + action, {
      method: "POST",
      headers: { "X-Augviz-Token": this.token },
      body: request instanceof Blob ? request : JSON.stringify(request),
    }).catch(() => null);
    if (response?.ok) return response;
    const refusal = await response?.json().catch(() => null);
    const error = new Error(refusal?.error ?? LOST);
    throw Object.assign(error, { isRefusal: Boolean(refusal) && response.status !== ENDED });
  }
}

/** Decode each sheet into a bitmap, and note the size of one tile. */
async function decode(body, at, { lengths, tiles }) {
  const sheets = Object.entries(lengths).map(async ([name, length]) => {
    const file = new Uint8Array(body, at, length);
    at += length;
    // Exact colours cost an extra copy, which the JPEGs sent during a drag do not need.
    const options = file[0] === JPEG_START ? {} : EXACT;
    const bitmap = await createImageBitmap(new Blob([file]), options);
    return [name, { bitmap, width: bitmap.width, height: bitmap.height / (tiles?.length ?? 1) }];
  });
  return Object.fromEntries(await Promise.all(sheets));
}
