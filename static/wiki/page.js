import { call } from "../api.js";

const here = `/wiki/${document.querySelector("#wiki").dataset.page}`;
const suggestions = document.querySelector("#suggestions");

// Accepts a suggestion, or restores or forgets a version.
addEventListener("click", async ({ target: button }) => {
  const { post, target, version } = button.dataset;
  if (!post && !(version && confirm("Forget this version? This cannot be undone."))) return;
  button.disabled = true;
  try {
    await (post ? call("POST", post, target && { target }) : call("DELETE", version));
    if (target) location.reload();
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
