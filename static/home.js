import { drawAnswer } from "./answer.js";
import { call } from "./api.js";
import { element } from "./dom.js";

const form = document.querySelector("#composer");
const { text, workspace, save, ask } = form.elements;
const turns = document.querySelector("#turns");

async function answer(query, where) {
  return drawAnswer(await call("POST", "/v1/memory/protocol", { query, context: { workspace: where } }));
}

async function remember(content, where) {
  const memory = await call("POST", "/v1/memories", { content, workspace: where });
  const line = element("p", { className: "muted" }, `Saved as ${memory.id} in ${memory.workspace}. `);
  const undo = () =>
    call("DELETE", `/v1/memories/${memory.id}`).then(
      () => line.replaceChildren("Deleted again."),
      (error) => line.append(` ${error.message}`),
    );
  line.append(element("button", { className: "link", onclick: undo }, "Undo"));
  return [line];
}

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  const said = text.value.trim();
  if (!said) return;
  const isNote = event.submitter === save;
  const reply = element("div", { className: "reply" }, element("p", { className: "muted" }, isNote ? "Saving…" : "Looking…"));
  const turn = element("article", { className: "turn" }, element("p", { className: "mine said", dir: "auto" }, said), reply);
  document.querySelector("#welcome").hidden = true;
  turns.append(turn);
  turn.scrollIntoView();
  text.value = "";
  text.focus();
  try {
    reply.replaceChildren(...(await (isNote ? remember : answer)(said, workspace.value.trim() || null)));
  } catch (error) {
    reply.replaceChildren(element("p", { className: "error", role: "alert" }, error.message));
    text.value ||= said; // so that nothing typed is lost
  }
  turn.scrollIntoView();
});

form.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing || event.target.tagName === "BUTTON") return;
  event.preventDefault();
  form.requestSubmit(event.ctrlKey || event.metaKey ? save : ask);
});
