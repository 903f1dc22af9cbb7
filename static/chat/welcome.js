// The empty state's sample data: loading it, asking about it, removing it.
import { call } from "../api.js";
import { byId, reporting, toast } from "./controls.js";
import { chooseWorkspace, chosenWorkspace, offerWorkspace } from "./workspaces.js";

const PATH = "/api/v1/sample";
const WORKSPACE = "sample";

export function startWelcome({ onChange, onAsk }) {
  const [load, sample] = [byId("load-sample"), byId("sample")];
  const show = (isLoaded) => {
    [load.hidden, sample.hidden] = [isLoaded, !isLoaded];
    (isLoaded ? sample.querySelector(".pill") : load).focus();
    onChange();
  };
  load.onclick = reporting(async () => {
    load.disabled = true;
    await call("POST", PATH).finally(() => (load.disabled = false));
    offerWorkspace(WORKSPACE);
    byId("app").dataset.hasAdvice = "";
    show(true);
  });
  byId("remove-sample").onclick = reporting(async () => {
    await call("DELETE", PATH);
    if (chosenWorkspace() === WORKSPACE) chooseWorkspace("");
    toast("The sample is removed.");
    show(false);
  });
  for (const question of sample.querySelectorAll(".pill"))
    question.onclick = () => onAsk(question.textContent, WORKSPACE);
}
