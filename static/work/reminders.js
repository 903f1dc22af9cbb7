// The card that sets up notifications and the calendar feed.
import { call } from "../api.js";
import { copy, day, element } from "../dom.js";
import { askPermission, permission } from "./notifications.js";

const PATH = "/v1/calendar";
const STATES = {
  granted: "Notifications are on in this browser.",
  denied: "This browser blocks notifications. Its site settings can allow them.",
  unsupported: "This browser cannot notify here. Notifications need HTTPS or localhost.",
};
const [notifications, feed] = ["#notifications", "#feed"].map((selector) => document.querySelector(selector));

function button(label, action) {
  const onclick = () => action().catch((error) => feed.append(element("p", { className: "error" }, error.message)));
  return element("button", { type: "button", onclick }, label);
}

function drawPermission() {
  notifications.replaceChildren(STATES[permission()] ?? button("Turn on notifications", askPermission));
}

function address(url) {
  const isLocal = ["localhost", "127.0.0.1", "[::1]"].includes(new URL(url).hostname);
  return element(
    "div",
    { className: "notice" },
    element("p", {}, "Copy it now; it is shown only once: ", element("code", {}, url)),
    element("p", {}, button("Copy", () => copy(url)), " ", element("a", { href: url.replace(/^https?/, "webcal") }, "Open in a calendar")),
    isLocal && element("p", {}, "A phone cannot reach this address. Serve Recollect on your network, and make the address from there."),
  );
}

function drawFeed({ created_at, url }) {
  const create = async () => drawFeed(await call("POST", PATH, {}));
  const revoke = async () => drawFeed((await call("DELETE", PATH)) ?? {});
  if (!created_at) return feed.replaceChildren(button("Make a calendar address", create));
  feed.replaceChildren(
    url ? address(url) : element("p", {}, `Your calendar address was made on ${day(created_at)}.`),
    element("p", {}, button("Replace it", create), " ", button("Revoke it", revoke)),
  );
}

document.addEventListener("permissionchange", drawPermission);
drawPermission();
call("GET", PATH).then(drawFeed, (error) => feed.replaceChildren(error.message));
