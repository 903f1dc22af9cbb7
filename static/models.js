async function ask(path, form) {
  let response;
  try {
    response = await fetch(path, {
      method: form ? "POST" : "GET",
      headers: { Accept: "application/json" },
      body: form && new FormData(form),
    });
  } catch {
    throw new Error("Recollect cannot be reached. Is it still running?");
  }
  const data = await response.json().catch(() => null);
  if (!response.ok || !data) throw new Error(data?.error?.message ?? "That did not work. Reload the page.");
  return data;
}

function offerTest(button) {
  const outcome = button.form.querySelector(".outcome");
  const say = (text, kind = "") => Object.assign(outcome, { textContent: text, className: `outcome ${kind}` });
  let latest;
  button.form.addEventListener("input", () => {
    latest = null; // the last test's result no longer applies
    say("");
  });
  button.addEventListener("click", async () => {
    say("Asking the model…", "muted");
    const mine = (latest = ask(button.dataset.test, button.form));
    try {
      const { works, calls_tools: callsTools, message, milliseconds } = await mine;
      const took = milliseconds < 1000 ? `${milliseconds} ms` : `${(milliseconds / 1000).toFixed(1)} s`;
      if (mine === latest) say(`${message} (${took})`, callsTools ? "works" : works ? "" : "error");
    } catch (error) {
      if (mine === latest) say(error.message, "error");
    }
  });
}

function offerPresets(form) {
  const { base_url: address, key } = form.elements;
  const presets = form.querySelectorAll("[data-preset]");
  const unsaved = key.placeholder;
  const show = () => {
    const typed = address.value.trim().replace(/\/+$/, "");
    for (const preset of presets) preset.ariaPressed = preset.dataset.preset === typed;
    key.placeholder = typed && typed === form.dataset.keyed ? "Saved. Leave empty to keep it" : unsaved;
  };
  for (const preset of presets) {
    preset.addEventListener("click", () => {
      if (address.value === preset.dataset.preset) return;
      address.value = preset.dataset.preset;
      key.value = form.elements.name.value = ""; // they were meant for another server
      address.dispatchEvent(new Event("input", { bubbles: true }));
    });
  }
  address.addEventListener("input", show);
  show();
}

function offerNames(form) {
  const { base_url: address, key, name } = form.elements;
  const hint = form.querySelector(".suggestions");
  const usual = hint.textContent;
  let latest;
  const show = (names, text) => {
    name.list.replaceChildren(...names.map((each) => new Option(each, each)));
    hint.textContent = text;
  };
  for (const field of [address, key]) {
    field.addEventListener("input", () => {
      latest = null;
      show([], usual);
    });
  }
  name.addEventListener("focus", async () => {
    if (latest || !address.value) return;
    const mine = (latest = ask(form.dataset.names, form));
    try {
      const { names } = await mine;
      if (mine !== latest) return;
      const some = names.length > 3 ? `${names.length} models. Type to narrow them down` : names.join(", ");
      show(names, `The server offers ${some || "no models"}.`);
    } catch (error) {
      if (mine !== latest) return;
      latest = null;
      show([], error.message);
    }
  });
}

async function follow(form) {
  const [status, bar] = [form.querySelector("[role=status]"), form.querySelector("progress")];
  let text;
  try {
    const { state, detail, percent } = await ask(form.dataset.progress);
    if (state !== "preparing") return location.replace(form.dataset.page);
    text = `${detail}…`;
    if (percent === null) bar.removeAttribute("value");
    else bar.value = percent;
  } catch (error) {
    text = error.message;
  }
  if (status.textContent !== text) status.textContent = text; // or a screen reader would say it again
  setTimeout(follow, 700, form);
}

document.querySelectorAll("[data-test]").forEach(offerTest);
document.querySelectorAll("[data-names]").forEach(offerPresets);
document.querySelectorAll("[data-names]").forEach(offerNames);
document.querySelectorAll("[data-progress]").forEach(follow);
