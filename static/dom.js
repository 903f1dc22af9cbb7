// Children are appended as nodes or as text, never as markup.
export function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.filter(Boolean));
  return node;
}

export function day(timestamp) {
  return new Date(timestamp).toLocaleDateString(undefined, { dateStyle: "medium", timeZone: document.body.dataset.zone });
}
