// Children are appended as nodes or as text, never as markup.
export function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.filter(Boolean));
  return node;
}

export function day(timestamp) {
  return new Date(timestamp).toLocaleDateString(undefined, { dateStyle: "medium", timeZone: document.body.dataset.zone });
}

export async function copy(text) {
  if (navigator.clipboard) return navigator.clipboard.writeText(text);
  // Plain HTTP on a home network has no clipboard API.
  const [focused, holder] = [document.activeElement, element("textarea", { value: text, className: "unseen" })];
  focused.after(holder);
  holder.select();
  const copied = document.execCommand("copy");
  holder.remove();
  focused.focus();
  if (!copied) throw new Error("The browser did not allow copying.");
}
