// The arrows between the versions of a message.
import { element } from "../dom.js";
import { iconButton, reporting } from "./controls.js";

export function versionArrows({ versions = [], position }, conversation) {
  if (versions.length < 2) return null;
  const index = versions.indexOf(position);
  const arrow = (name, label, other) =>
    iconButton(
      name,
      label,
      reporting(() => conversation.showVersion(other, label)),
      { disabled: other === undefined },
    );
  return element(
    "span",
    { className: "versions when-idle", role: "group", ariaLabel: "Versions" },
    arrow("left", "Previous version", versions[index - 1]),
    `${index + 1}/${versions.length}`,
    arrow("right", "Next version", versions[index + 1]),
  );
}
