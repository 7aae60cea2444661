// All that the scripts know of Streamlit's markup. A widget's key is its class, after "st-key-".

import { make } from "./dom.js";

const [SEND_MS, RUN_MS] = [400, 5000];

/** @returns {HTMLInputElement | null} */
export function photoInput() {
  return document.querySelector('[class*="st-key-upload-photos"] input[type=file]');
}

/** Stops a choice of more than `most` bytes before any file is sent, and says why beside it. */
export function limitUploads({ most, refusal }) {
  return async (event) => {
    const { target, dataTransfer } = event;
    const widget = target.closest?.('[class*="st-key-upload-"]');
    const files = [...(dataTransfer ?? target).files ?? []];
    if (!widget || !files.length || event.isCounted) return;
    widget.querySelector(".av-too-much")?.remove();
    const entries = [...dataTransfer?.items ?? []].map((item) => item.webkitGetAsEntry());
    const hasFolders = entries.some((entry) => entry?.isDirectory);
    if (!hasFolders && files.reduce((sum, { size }) => sum + size, 0) <= most) return;
    event.preventDefault();
    event.stopPropagation();
    // A folder's size is known only after the event, so the drop is then made again.
    if (hasFolders && (await bytesIn(entries, most)) <= most) {
      const items = entries.map((entry) => ({ kind: "file", webkitGetAsEntry: () => entry }));
      const again = { isCounted: true, dataTransfer: { items, files, types: ["Files"] } };
      return target.dispatchEvent(Object.assign(new Event("drop", { bubbles: true }), again));
    }
    target.dispatchEvent(new DragEvent("dragleave", { bubbles: true }));
    widget.querySelector("input").value = "";
    widget.append(make("p", { className: "av-too-much", role: "alert" }, refusal));
    widget.scrollIntoView({ block: "center" });
  };
}

/** It stops counting beyond `most`. */
async function bytesIn(entries, most) {
  let bytes = 0;
  for (const entry of entries) {
    if (entry.isFile) bytes += (await new Promise((give) => entry.file(give))).size;
    const reader = entry.createReader?.();
    while (reader && bytes <= most) {
      const inner = await new Promise((give) => reader.readEntries(give));
      if (!inner.length) break;
      bytes += await bytesIn(inner, most - bytes);
    }
    if (bytes > most) break;
  }
  return bytes;
}

/** @param {string} key */
export function scrollToWidget(key) {
  document.querySelector(`.st-key-${key}`)?.scrollIntoView({ behavior: "smooth" });
}

/**
 * The rest of the clicked button's key, if that begins with `prefix`.
 * @param {Event} event
 * @param {string} prefix
 */
export function clickedKey({ target }, prefix) {
  const widget = target instanceof Element &&
    target.closest("button:enabled")?.closest(`[class*="st-key-${prefix}"]`);
  return widget ? widget.className.match(`st-key-${prefix}(\\S+)`)[1] : null;
}

let typedAt = -Infinity;
document.addEventListener("input", () => (typedAt = Infinity), { capture: true });
document.addEventListener("focusout", () => (typedAt = Math.min(typedAt, performance.now())));

/** Streamlit sends a widget's text when it loses the focus, and then has to run the script on it. */
export async function typingTaken() {
  const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
  if (performance.now() > typedAt + RUN_MS) return;
  await sleep(SEND_MS);
  const isIdle = () => document.querySelector('[data-test-script-state="notRunning"]');
  for (let waited = 0; waited < RUN_MS && !isIdle(); waited += 50) await sleep(50);
}

let rerun;
const app = document.querySelector("[data-test-connection-state]");
new MutationObserver(() =>
  app.getAttribute("data-test-connection-state") === "CONNECTED" && rerun?.()
)
  .observe(app, { attributeFilter: ["data-test-connection-state"] });

/** After a restart or a sleep, Streamlit connects again, but runs no script until it is asked. */
export function onReconnecting(callback) {
  rerun = callback;
}
