import { Api } from "./api.js";

/** Shows nothing. On a page with no other part, it keeps the tab's work and its link. */
export default class Keeper {
  constructor(_, data) {
    this.api = new Api(data.api);
  }
}
