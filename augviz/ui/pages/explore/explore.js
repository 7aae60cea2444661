import { limitUploads } from "../../shared/browser/streamlit.js";
import { Stage } from "../../shared/stage/stage.js";

/** The Explore page: the viewer, with a size limit on the uploaders below it. */
export default class Explore extends Stage {
  /** @param {HTMLElement} root */
  constructor(root, data) {
    super(root, data);
    const limit = limitUploads(data.uploads), { signal } = this.closing;
    for (const kind of ["change", "drop"]) addEventListener(kind, limit, { capture: true, signal });
  }
}
