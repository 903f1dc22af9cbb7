// The model picker, which is shown if the server has more than one. The first is the configured model.
import { call } from "../api.js";
import { focusComposer } from "./composer.js";
import { byId } from "./controls.js";
import { loadItem, saveItem } from "./storage.js";

const OWN_NAMES = ["recollect", "recollect-no-memory"];
const picker = byId("model");

export const chosenModel = () => picker.value || undefined;

// The last choice stays on offer, so that a server whose list fails does not change who answers.
function offer(configured, others) {
  const chosen = loadItem("model") === configured ? "" : loadItem("model");
  const names = [...new Set([chosen, ...others])].filter(Boolean).sort();
  picker.replaceChildren(new Option(configured, ""), ...names.map((name) => new Option(name, name)));
  Object.assign(picker, { value: chosen, hidden: !names.length });
}

export async function startModels() {
  if (!("hasModel" in byId("app").dataset)) return;
  picker.onchange = () => {
    saveItem("model", picker.value);
    focusComposer();
  };
  offer("Default", []);
  const listed = await call("GET", "/v1/models").catch(() => ({ data: [] })); // chat works without the list
  const [configured, ...others] = listed.data.map(({ id }) => id).filter((id) => !OWN_NAMES.includes(id));
  if (configured) offer(configured, others);
}
