// Streamlit calls `mount` whenever the data changes, but each component is built only once.
const components = new WeakMap();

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
  if (!components.has(root)) components.set(root, build(root, data));
  components.get(root).then(async (component) => {
    component.keepCurrent(component.api, () => setTriggerValue("changed", true));
    const resumed = await component.api.join(data.token, setTriggerValue);
    component.update?.(data, setTriggerValue, resumed);
    component.api.showLink();
  });
  return () => {
    components.get(root)?.then((component) => component.close?.());
    components.delete(root);
  };
}

async function build(root, data) {
  const load = (path) => import(new URL(`${data.scripts}/${path}.js`, location.href).href);
  const [{ default: Component }, { downloadThrough }, { keepCurrent }] = await Promise.all(
    [data.component, "shared/browser/downloads", "shared/browser/reruns"].map(load),
  );
  const component = new Component(root, data);
  downloadThrough(component.api);
  return Object.assign(component, { keepCurrent });
}
