// Streamlit calls this again whenever the data changes. The part itself is built once.
const parts = new WeakMap();

// A cookie now stands for the server's token. Left in the address, it would go with every link.
const address = new URL(location.href);
if (address.searchParams.has("token")) {
  address.searchParams.delete("token");
  history.replaceState(history.state, "", address);
}

export default function mount({ parentElement, data, setTriggerValue }) {
  const root = parentElement.querySelector(".av-root");
  if (!parts.has(root)) parts.set(root, build(root, data));
  parts.get(root).then(async (part) => {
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
  const [{ default: Part }, { downloadThrough }] = await Promise.all(
    [data.part, "shared/browser/downloads"].map(load),
  );
  const part = new Part(root, data);
  downloadThrough(part.api);
  return part;
}
