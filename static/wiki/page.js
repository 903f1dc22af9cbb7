import { call } from "../api.js";

const here = `/wiki/${document.querySelector("#wiki").dataset.page}`;
const suggestions = document.querySelector("#suggestions");

// Accepts a suggestion, or restores a version.
addEventListener("click", async ({ target: button }) => {
  const { post, target } = button.dataset;
  if (!post) return;
  button.disabled = true;
  try {
    await call("POST", post, target && { target });
    if (target) location.reload();
    else location.assign(here);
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
