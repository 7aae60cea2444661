// Rerun the page when the server is back after a restart, or when something has changed on disk.

import { isIdle, onReconnecting } from "./streamlit.js";

const POLL_MS = 1000;
let page;

/**
 * Name the component that is now on the page, by its `api` and its way to rerun.
 * @param {import("./api.js").Api} api
 * @param {() => void} rerun
 */
export function keepCurrent(api, rerun) {
  page = { api, rerun };
}

async function poll() {
  // Errors are ignored here, since the next request for pictures reports a lost server.
  const isOutdated = await page?.api.json("is_outdated").catch(() => false);
  // A rerun would cut short one that the user has started.
  if (isOutdated && isIdle()) page.rerun();
  setTimeout(poll, POLL_MS);
}

onReconnecting(() => page?.rerun());
poll();
