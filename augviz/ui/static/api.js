/** The server's routes, for one tab. A refusal is thrown as an Error with the server's words. */
export class Api {
  constructor({ api, token }) {
    Object.assign(this, { path: api, token });
  }

  async commit(ask) {
    return (await this.#post("commit", ask)).json();
  }

  async costs() {
    return (await this.#post("costs", {})).json();
  }

  /** The frame's header, with `sheets` decoded to { bitmap, width, height of one tile }. */
  async frame(ask) {
    const body = await (await this.#post("frame", ask)).arrayBuffer();
    let at = 4 + new DataView(body).getUint32(0);
    const frame = JSON.parse(new TextDecoder().decode(new Uint8Array(body, 4, at - 4)));
    for (const [name, length] of Object.entries(frame.sheets)) {
      const file = new Blob([new Uint8Array(body, at, length)]);
      const bitmap = await createImageBitmap(file, { colorSpaceConversion: "none" });
      frame.sheets[name] = { bitmap, width: bitmap.width, height: bitmap.height / frame.tiles.length };
      at += length;
    }
    return frame;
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
