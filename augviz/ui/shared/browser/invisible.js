import { Api } from "./api.js";

/**
 * An invisible component for pages that have no other. It lets mount.js restore the tab's work
 * after a reload, and keep the link in the address bar up to date.
 */
export default class Invisible {
  constructor(_, data) {
    this.api = new Api(data.api);
  }
}
