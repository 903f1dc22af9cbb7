import { call } from "../api.js";

const here = `/wiki/${document.querySelector("#wiki").dataset.page}`;
const suggestions = document.querySelector("#suggestions");

// Accepts a suggestion, restores or forgets a version, shares the history, or deletes a file.
addEventListener("click", async ({ target: button }) => {
  const { post, target, version, share, file, ask } = button.dataset;
  if (!(post || version || share || file) || (ask && !confirm(ask))) return;
  button.disabled = true;
  try {
    if (share) await call("PATCH", share, { share_history: true });
    else await (post ? call("POST", post, target && { target }) : call("DELETE", version || file));
    if (target || file) location.reload();
    else location.assign(post ? here : `${here}/history`);
  } catch (error) {
    const problem = document.querySelector("#problem");
    problem.textContent = error.message;
    problem.scrollIntoView({ block: "center" });
    button.disabled = false;
  }
});

if (suggestions) {
  const response = await fetch(`${here}/suggestions`).catch(() => null);
  if (response?.ok && !response.redirected) suggestions.innerHTML = await response.text();
}
