// Streamlit calls this again whenever the data changes. The part itself is built once.
const parts = new WeakMap();

export default function mount({ parentElement, data, setTriggerValue }) {
  const root = parentElement.querySelector(".av-root");
  if (!parts.has(root)) {
    const module = import(new URL(data.api + data.script, location.href));
    parts.set(root, module.then(({ default: Part }) => new Part(root, data)));
  }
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
