import { limitUploads } from "../../shared/browser/streamlit.js";
import { Viewer } from "../../shared/viewer/viewer.js";

/** The Explore page: the viewer, with a size limit on the uploaders below it. */
export default class Explore extends Viewer {
  /** @param {HTMLElement} root */
  constructor(root, data) {
    super(root, data);
    limitUploads(data.uploads, this.closing.signal);
  }
}
