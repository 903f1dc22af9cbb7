import { call } from "./api.js";
import { day, element } from "./dom.js";

const PATH = "/api/v1/auth/keys";
const list = document.querySelector("#keys");
const form = document.querySelector("#new-key");
const status = document.querySelector("#key-status");

function say(...parts) {
  status.replaceChildren(...parts);
  status.hidden = false;
}

function row(key) {
  const used = key.last_used_at ? `last used ${day(key.last_used_at)}` : "never used";
  const limits = [
    key.requests_per_minute && `${key.requests_per_minute.toLocaleString()} requests a minute`,
    key.tokens_per_day && `${key.tokens_per_day.toLocaleString()} tokens a day`,
  ].filter(Boolean);
  const revoke = async () => {
    await call("DELETE", `${PATH}/${key.id}`);
    say(`Revoked “${key.name}”.`);
  };
  return element(
    "li",
    {},
    element(
      "span",
      { className: "said" },
      `${key.name} `,
      key.gateway && element("span", { className: "tag" }, "gateway"),
      key.workspace && element("span", { className: "tag" }, `only ${key.workspace}`),
      element("span", { className: "muted small" }, ` ${key.prefix}… · ${[...limits, used].join(" · ")}`),
    ),
    element("button", { className: "link", ariaLabel: `Revoke ${key.name}`, onclick: () => refresh(revoke) }, "Revoke"),
  );
}

async function refresh(change) {
  try {
    await change?.();
    list.replaceChildren(...(await call("GET", `${PATH}?limit=1000`)).results.map(row));
  } catch (error) {
    say(error.message);
  }
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  refresh(async () => {
    const { title, workspace, gateway, requests, tokens } = form.elements;
    const made = await call("POST", PATH, {
      name: title.value,
      ...(workspace.value && { workspace: workspace.value }),
      ...(gateway?.checked && { gateway: true }),
      ...(requests.value && { requests_per_minute: requests.valueAsNumber }),
      ...(tokens.value && { tokens_per_day: tokens.valueAsNumber }),
    });
    form.reset();
    say("Copy it now; it is shown only once: ", element("code", {}, made.key));
    document.dispatchEvent(new CustomEvent("keycreated", { detail: made.key }));
  });
});
refresh();
