// The workspace picker. A new name becomes a workspace when something is first stored in it.
import { byId } from "./controls.js";
import { askForText } from "./dialogs.js";
import { loadItem, saveItem } from "./storage.js";

const NEW = "/"; // no workspace can have this name
const picker = byId("workspace");
let chosen = "";

export const chosenWorkspace = () => chosen || null;

const optionFor = (name) => [...picker.options].find(({ value }) => value.toLowerCase() === name.toLowerCase());

export function offerWorkspace(name) {
  if (!optionFor(name)) picker.add(new Option(name, name), picker.length - 1);
}

export function chooseWorkspace(name) {
  offerWorkspace(name);
  picker.value = chosen = optionFor(name).value;
  saveItem("workspace", chosen);
}

export function startWorkspaces(onChange) {
  if (optionFor(loadItem("workspace"))) chooseWorkspace(loadItem("workspace"));
  picker.onchange = async () => {
    let name = picker.value;
    if (name === NEW) {
      picker.value = chosen;
      name = await askForText("New workspace", "Create", {
        ariaLabel: "Name",
        maxLength: 100,
        pattern: "[^\\/]+",
        title: "A name without a slash",
      });
      if (!name) return;
    }
    chooseWorkspace(name);
    onChange();
  };
}
