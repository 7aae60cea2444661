// Streamlit calls `mount` whenever the data changes, but each component is built only once.
const parts = new WeakMap();

// A cookie has replaced the token. Remove the token from the URL, or it would be shared in links.
const address = new URL(location.href);
if (address.searchParams.has("token")) {
  address.searchParams.delete("token");
  history.replaceState(history.state, "", address);
}

export default function mount({ parentElement, data, setTriggerValue }) {
  // Reload if the server has restarted as another version, with other scripts.
  if ((document.body.dataset.scripts ??= data.scripts) !== data.scripts) return location.reload();
  const root = parentElement.querySelector(".av-root");
  if (!parts.has(root)) parts.set(root, build(root, data));
  parts.get(root).then(async (part) => {
    part.onReconnecting(() => setTriggerValue("changed", true));
    const resumed = await part.api.join(data.token, setTriggerValue);
    part.update?.(data, setTriggerValue, resumed);
    part.api.showLink();
  });
  return () => {
    parts.get(root)?.then((part) => part.close?.());
    parts.delete(root);
  };
}

async function build(root, data) {
  const load = (path) => import(new URL(`${data.scripts}/${path}.js`, location.href).href);
  const [{ default: Part }, { downloadThrough }, { onReconnecting }] = await Promise.all(
    [data.part, "shared/browser/downloads", "shared/browser/streamlit"].map(load),
  );
  const part = new Part(root, data);
  downloadThrough(part.api);
  return Object.assign(part, { onReconnecting });
}
