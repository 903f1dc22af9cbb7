// Follows the runs that are under way, and shows the page afresh once one of them has ended.
const shown = [...document.querySelectorAll(".run-progress")];

async function follow() {
  try {
    const active = await (await fetch(shown[0].dataset.source)).json();
    if (shown.some((node) => !(node.dataset.run in active))) return location.reload();
    for (const node of shown) {
      const { stage, progress } = active[node.dataset.run];
      node.querySelector("progress").value = progress;
      node.querySelector("[role=status]").textContent = progress ? `${stage}: ${Math.round(100 * progress)}%` : stage;
    }
  } catch {
    // The server may be restarting.
  }
  setTimeout(follow, 1000);
}

if (shown.length) follow();
