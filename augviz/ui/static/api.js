/** The server's routes, for one tab. A refusal is thrown as an Error with the server's words. */
export class Api {
  constructor(path) {
    this.path = path;
  }

  async commit(ask) {
    return (await this.#post("commit", ask)).json();
  }

  /** After a reload, take over the work of this tab's last session. Null if there was none. */
  async resume(token) {
    this.token = token;
    const earlier = sessionStorage.getItem(this.path);
    sessionStorage.setItem(this.path, token);
    if (!earlier || earlier === token) return null;
    return (await this.#post("resume", { earlier })).json();
  }

  async costs() {
    return (await this.#post("costs", {})).json();
  }

  /** The frame's header. Its `sheets` is a promise, so that the next request need not wait. */
  async frame(ask) {
    const body = await (await this.#post("frame", ask)).arrayBuffer();
    const start = 4 + new DataView(body).getUint32(0);
    const frame = JSON.parse(new TextDecoder().decode(new Uint8Array(body, 4, start - 4)));
    return { ...frame, sheets: decode(body, start, frame) };
  }

  async #post(action, ask) {
    const response = await fetch(this.path + action, {
      method: "POST",
      headers: { "X-Augviz-Token": this.token, "Content-Type": "application/json" },
      body: JSON.stringify(ask),
    }).catch(() => null);
    if (response?.ok) return response;
    const refusal = await response?.json().catch(() => null);
    throw new Error(refusal?.error ?? "The augviz server does not answer. Is it still running?");
  }
}

/** Each sheet as a bitmap, with the size of one tile. */
async function decode(body, at, { lengths, tiles }) {
  const sheets = {};
  for (const [name, length] of Object.entries(lengths)) {
    const file = new Blob([new Uint8Array(body, at, length)]);
    const bitmap = await createImageBitmap(file, { colorSpaceConversion: "none" });
    sheets[name] = { bitmap, width: bitmap.width, height: bitmap.height / tiles.length };
    at += length;
  }
  return sheets;
}
