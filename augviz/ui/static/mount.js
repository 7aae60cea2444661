// Streamlit calls this again whenever the data changes. The stage itself is built once.
const stages = new WeakMap();

export default function mount({ parentElement, data, setTriggerValue }) {
  const root = parentElement.querySelector(".av-stage");
  if (!stages.has(root)) {
    const module = import(new URL(`${data.api}${data.scripts}/stage.js`, location.href));
    stages.set(root, module.then(({ Stage }) => new Stage(root, data)));
  }
  stages.get(root).then((stage) => stage.update(data, setTriggerValue));
  return () => {
    stages.get(root)?.then((stage) => stage.close());
    stages.delete(root);
  };
}
