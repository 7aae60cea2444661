import { Api } from "./api.js";

/** Shows nothing. On a page with no other part, it brings the tab's work through a reload. */
export default class Keeper {
  constructor(_, data) {
    this.api = new Api(data.api);
  }

  update(data, trigger) {
    this.api.join(data.token, trigger);
  }
}
