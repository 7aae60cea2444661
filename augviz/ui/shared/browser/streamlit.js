// All that the scripts know of Streamlit's markup. A widget's key is its class, after "st-key-".

/** @returns {HTMLInputElement | null} */
export function photoInput() {
  return document.querySelector('[class*="st-key-upload-photos"] input[type=file]');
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
