// Follows the runs under way, and loads the page again when one has ended.
const running = document.querySelector("#running");

async function follow() {
  const runs = await fetch(running.dataset.progress).then((reply) => reply.json()).catch(() => null);
  for (const row of runs ? running.querySelectorAll("[data-run]") : []) {
    const run = runs[row.dataset.run];
    if (!run && !document.activeElement.matches("input")) return location.reload();
    row.querySelector("progress").value = run?.progress ?? 1;
    row.querySelector("[data-stage]").textContent = run?.stage ?? "Ended";
  }
  setTimeout(follow, 2000);
}

if (running) setTimeout(follow, 2000);
