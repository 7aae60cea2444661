// Every use of Streamlit's own HTML is in this file. A widget with key K has the class st-key-K.

import { make } from "./dom.js";

const [SEND_MS, RUN_MS] = [400, 5000];

/** @returns {HTMLInputElement | null} */
export function photoInput() {
  return document.querySelector('[class*="st-key-upload-photos"] input[type=file]');
}

/**
 * Block an upload of more than `most` bytes before any file is sent, and show `refusal` beside the
 * uploader. This lasts until the `signal` aborts.
 */
export function limitUploads({ most, refusal }, signal) {
  const listener = async (event) => {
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
    // A folder's size is known only after the event, so repeat the drop if the folder fits.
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
  for (const kind of ["change", "drop"]) {
    addEventListener(kind, listener, { capture: true, signal });
  }
}

/** Add up the sizes of dropped files and folders, stopping once the sum exceeds `most`. */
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
 * If the clicked button's key begins with `prefix`, return the rest of it, and otherwise null.
 * @param {Event} event
 * @param {string} prefix
 */
export function clickedKey({ target }, prefix) {
  const widget = target instanceof Element &&
    target.closest("button:enabled")?.closest(`[class*="st-key-${prefix}"]`);
  return widget ? widget.className.match(`st-key-${prefix}(\\S+)`)[1] : null;
}

/** Whether the page's Python has finished running. */
export function isIdle() {
  return Boolean(document.querySelector('[data-test-script-state="notRunning"]'));
}

let typedAt = -Infinity;
document.addEventListener("input", () => (typedAt = Infinity), { capture: true });
document.addEventListener("focusout", () => (typedAt = Math.min(typedAt, performance.now())));

/**
 * Wait until the server has any text that was just typed. Streamlit sends a widget's text when it
 * loses the focus, and then reruns the script.
 */
export async function typingTaken() {
  const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
  if (performance.now() > typedAt + RUN_MS) return;
  await sleep(SEND_MS);
  for (let waited = 0; waited < RUN_MS && !isIdle(); waited += 50) await sleep(50);
}

/** Call `callback` when Streamlit reconnects, as after a restart. It runs no script by itself. */
export function onReconnecting(callback) {
  const state = "data-test-connection-state", app = document.querySelector(`[${state}]`);
  new MutationObserver(() => app.getAttribute(state) === "CONNECTED" && callback())
    .observe(app, { attributeFilter: [state] });
}
