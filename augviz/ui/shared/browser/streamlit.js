// All that the scripts know of Streamlit's markup. A widget's key is its class, after "st-key-".

/** @returns {HTMLInputElement | null} */
export function photoInput() {
  return document.querySelector('[class*="st-key-upload-photos"] input[type=file]');
}

/** Stops a choice of more than `most` bytes before any file is sent, and says why beside it. */
export function limitUploads({ most, refusal }) {
  return (event) => {
    const widget = event.target.closest?.('[class*="st-key-upload-"]');
    const files = [...(event.dataTransfer ?? event.target).files ?? []];
    if (!widget || !files.length) return;
    delete widget.dataset.refusal;
    const bytes = files.reduce((sum, { size }) => sum + size, 0);
    if (bytes <= most) return;
    event.preventDefault();
    event.stopPropagation();
    widget.dataset.refusal = `That is ${
      Math.ceil(bytes / 1e6).toLocaleString("en")
    } MB. ${refusal}`;
    widget.querySelector("input").value = "";
    widget.scrollIntoView({ block: "center" });
  };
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
