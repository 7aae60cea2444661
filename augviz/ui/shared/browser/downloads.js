/** @import { Api } from "./api.js" */
import { make, save } from "./dom.js";
import { clickedKey, typingTaken } from "./streamlit.js";

const SHOWN_MS = 12_000;
const fetching = new Set();

/** @type {Api} */
let api;

/**
 * Set the `Api` through which the buttons made by downloads.py fetch their files.
 * @param {Api} current
 */
export function downloadThrough(current) {
  api = current;
}

document.addEventListener("click", async (event) => {
  const key = clickedKey(event, "download-");
  if (!key || fetching.has(key)) return;
  const name = decodeURIComponent(key.replace(/../g, "%$&"));
  const toast = make("p", { className: "av-toast", role: "status" }, `Making ${name}…`);
  document.querySelector(".av-toast[role=alert]")?.remove();
  document.body.append(toast);
  fetching.add(key);
  try {
    await typingTaken();
    save(await (await api.post("download", { name })).blob(), name);
    toast.remove();
  } catch ({ message }) {
    Object.assign(toast, { role: "alert", textContent: message });
    setTimeout(() => toast.remove(), SHOWN_MS);
  }
  fetching.delete(key);
}, { capture: true });
