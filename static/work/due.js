// Shows the plan items that are due, on every page. The server's clock and the account's time zone decide, so this
// only has to ask at the right moments: a timer alone stands still while a laptop sleeps.
import { call } from "../api.js";
import { day, element } from "../dom.js";
import { askPermission, keyOf, notify, permission } from "./notifications.js";

const POLL_SECONDS = 30;
const box = document.querySelector("#due");
const otherTabs = new BroadcastChannel("recollect/due");
let timer;
let drawn;
let newestCheck = 0;

function row(reminder) {
  const { id, text, time, due_at } = reminder;
  const problem = element("span", { className: "error small", role: "alert" });
  const button = (label, className, ...request) => {
    const onclick = async () => {
      try {
        await call(...request);
      } catch (error) {
        if (error.status !== 404) return problem.replaceChildren(error.message);
      }
      otherTabs.postMessage("changed");
      await check();
      if (document.getElementById(id) && !document.querySelector("#new-item")?.value) location.reload(); // its plan
    };
    return element("button", { type: "button", className, ariaLabel: `${label}: ${text}`, onclick }, label);
  };
  const when = day(due_at) === day(Date.now()) ? time : `${day(due_at)}, ${time}`;
  return element(
    "li",
    {},
    element(
      "p",
      {},
      element("time", { className: "muted small", dateTime: due_at }, `Due ${when}`),
      element("strong", { dir: "auto" }, text),
    ),
    button("Done", "primary", "PATCH", `/v1/plans/today/items/${id}`, { done: true }),
    button("Dismiss", "", "DELETE", `/v1/reminders/${id}`),
    problem,
  );
}

function draw(due) {
  const state = JSON.stringify([permission(), day(Date.now()), due.map((each) => [keyOf(each), each.text])]);
  if (state === drawn) return; // or a screen reader would read it out again
  drawn = state;
  const hadFocus = box.contains(document.activeElement);
  const ask = element("button", { type: "button", className: "link", onclick: askPermission }, "Notify me next time");
  const list = element("ul", {}, ...due.map(row), permission() === "default" && element("li", {}, ask));
  box.replaceChildren(...(due.length ? [list] : []));
  if (hadFocus) box.querySelector("button")?.focus();
}

async function check() {
  const number = ++newestCheck;
  const wait = (seconds) => {
    clearTimeout(timer);
    timer = setTimeout(check, 1000 * seconds);
  };
  wait(POLL_SECONDS);
  const response = await fetch("/v1/reminders").catch(() => null); // offline: the next check tries again
  const answer = response?.status === 401 ? { due: [] } : response?.ok && (await response.json().catch(() => null));
  if (!answer || number !== newestCheck) return;
  if (answer.next_in < POLL_SECONDS && answer.next_in) wait(answer.next_in);
  draw(answer.due);
  await notify(answer.due);
}

document.addEventListener("visibilitychange", () => document.hidden || check());
for (const name of ["permissionchange", "forgotten"]) document.addEventListener(name, check);
addEventListener("online", check);
otherTabs.onmessage = check;
check();
