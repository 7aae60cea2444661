// Streamlit calls this again whenever the data changes. The part itself is built once.
const parts = new WeakMap();

// A cookie now stands for the server's token. Left in the address, it would go with every link.
const address = new URL(location.href);
if (address.searchParams.has("token")) {
  address.searchParams.delete("token");
  history.replaceState(history.state, "", address);
}

export default function mount({ parentElement, data, setTriggerValue }) {
  // The server came back as another version, whose scripts this tab does not have.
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
