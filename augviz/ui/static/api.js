/** The server's routes, for one tab. A refusal is thrown as an Error with the server's words. */
export class Api {
  constructor(path) {
    this.path = path;
  }

  async json(action, ask = {}) {
    return (await this.post(action, ask)).json();
  }

  /** After a reload, take over the work of this tab's last session. Null if there was none. */
  async resume(token) {
    this.token = token;
    const earlier = sessionStorage.getItem(this.path);
    sessionStorage.setItem(this.path, token);
    if (!earlier || earlier === token) return null;
    return this.json("resume", { earlier });
  }

  /** For a part with no state of its own to take over: it only has the page drawn again. */
  async join(token, trigger) {
    if (token !== this.token && (await this.resume(token).catch(() => null))) trigger("changed", true);
  }

  /** The answer's header. Its `sheets` is a promise, so that the next request need not wait. */
  async pictures(action, ask = {}) {
    const body = await (await this.post(action, ask)).arrayBuffer();
    const start = 4 + new DataView(body).getUint32(0);
    const frame = JSON.parse(new TextDecoder().decode(new Uint8Array(body, 4, start - 4)));
    return { ...frame, sheets: decode(body, start, frame) };
  }

  async post(action, ask) {
    const response = await fetch(this.path + action, {
      method: "POST",
      headers: { "X-Augviz-Token": this.token },
      body: ask instanceof Blob ? ask : JSON.stringify(ask),
    }).catch(() => null);
    if (response?.ok) return response;
    const refusal = await response?.json().catch(() => null);
    throw new Error(refusal?.error ?? "The augviz server does not answer. Is it still running?");
  }
}

/** Each sheet as a bitmap, with the size of one tile. */
async function decode(body, at, { lengths, tiles }) {
  const sheets = Object.entries(lengths).map(async ([name, length]) => {
    const file = new Blob([new Uint8Array(body, at, length)]);
    at += length;
    const bitmap = await createImageBitmap(file, { colorSpaceConversion: "none" });
    return [name, { bitmap, width: bitmap.width, height: bitmap.height / (tiles?.length ?? 1) }];
  });
  return Object.fromEntries(await Promise.all(sheets));
}
