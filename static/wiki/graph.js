import { call } from "../api.js";
import { layOut } from "./layout.js";

const MAX_NODES = 500;
const LABEL_SIZE = 12; // pixels, at any zoom
const svg = document.querySelector("#graph");
const depth = document.querySelector("#depth");
const centre = document.querySelector("#wiki").dataset.page;
const view = svg.viewBox.baseVal;
let nodes = [];
let edges = [];
let drag = null;

const counted = (number, noun) => `${number.toLocaleString()} ${noun}${number === 1 ? "" : "s"}`;
const unit = () => Math.max(view.width / svg.clientWidth, view.height / svg.clientHeight);
const pointOf = (event) => new DOMPoint(event.clientX, event.clientY).matrixTransform(svg.getScreenCTM().inverse());

function set(node, attributes) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  return node;
}

function shape(tag, attributes, ...children) {
  const node = set(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes);
  node.append(...children);
  return node;
}

// Of two labels that would overlap, the better connected page keeps its own.
function draw() {
  const size = unit();
  const labelled = [];
  svg.style.setProperty("--label", `${LABEL_SIZE * size}px`);
  for (const [a, b, line] of edges) set(line, { x1: a.x, y1: a.y, x2: b.x, y2: b.y });
  for (const node of nodes) {
    const radius = Math.min(4 + 1.5 * Math.sqrt(node.near.size), 14) * size;
    const [circle, text] = set(node.link, { transform: `translate(${node.x} ${node.y})` }).children;
    set(circle, { r: radius });
    set(text, { y: radius + LABEL_SIZE * size });
    const overlaps = (other) =>
      Math.abs(other.y - node.y) < 2 * LABEL_SIZE * size && Math.abs(other.x - node.x) < 0.3 * LABEL_SIZE * size * (other.label.length + node.label.length);
    if (!node.link.classList.toggle("crowded", labelled.some(overlaps))) labelled.push(node);
  }
}

function light(lit, around) {
  svg.classList.toggle("picking", Boolean(lit));
  for (const node of nodes) node.link.classList.toggle("lit", Boolean(lit?.includes(node)));
  for (const [a, b, line] of edges) line.classList.toggle("lit", a === around || b === around);
}

function lightFound() {
  const words = document.querySelector("#find").value.trim().toLowerCase();
  light(words ? nodes.filter((node) => node.title.toLowerCase().includes(words)) : null);
}

function zoom(factor, at = { x: view.x + view.width / 2, y: view.y + view.height / 2 }) {
  if (view.width * factor < 40 || view.width * factor > 40_000) return;
  const [x, y] = [at.x - (at.x - view.x) * factor, at.y - (at.y - view.y) * factor];
  set(svg, { viewBox: `${x} ${y} ${view.width * factor} ${view.height * factor}` });
  draw();
}

function linkOf(node) {
  const parts = [shape("circle", {}), shape("text", {}, node.label)];
  const link = shape("a", { href: node.url, "aria-label": node.title, class: node.id === centre ? "centre" : "" }, ...parts);
  for (const name of ["pointerenter", "focus"]) link.addEventListener(name, () => light([node, ...node.near], node));
  for (const name of ["pointerleave", "blur"]) link.addEventListener(name, lightFound);
  return link;
}

async function load() {
  const query = centre ? { page: centre, depth: depth.value } : svg.dataset.workspace ? { workspace: svg.dataset.workspace } : {};
  const graph = await call("GET", `/v1/pages/graph?${new URLSearchParams({ ...query, limit: MAX_NODES })}`);
  nodes = graph.nodes.map((node) => ({ ...node, near: new Set(), label: node.title.replace(/^(.{28}).{2,}$/u, "$1…") }));
  const byId = new Map(nodes.map((node) => [node.id, node]));
  edges = graph.edges.map(({ source, target }) => [byId.get(source), byId.get(target), shape("line", {})]);
  for (const [a, b] of edges) a.near.add(b), b.near.add(a);
  for (const node of nodes) node.link = linkOf(node);
  layOut(nodes, edges, Math.sqrt(svg.clientWidth / svg.clientHeight));
  const reach = (axis) => Math.max(100, ...nodes.map((node) => Math.abs(node[axis])));
  const forLabels = svg.clientWidth / Math.max(svg.clientWidth - 15 * LABEL_SIZE, 150);
  const [width, height] = [2 * reach("x") * forLabels, 2.25 * reach("y")];
  set(svg, { viewBox: `${-width / 2} ${-height / 2} ${width} ${height}` });
  svg.replaceChildren(...edges.map((edge) => edge[2]), ...nodes.map((node) => node.link));
  draw();
  const more = graph.left_out ? `; ${counted(graph.left_out, "less connected page")} left out` : "";
  document.querySelector("#tally").textContent = `${counted(nodes.length, "page")}, ${counted(edges.length, "link")}${more}`;
}

svg.addEventListener("pointerdown", (event) => {
  const node = nodes.find((each) => each.link.contains(event.target));
  drag = { node, from: pointOf(event), x: event.clientX, y: event.clientY, hasMoved: false };
});
addEventListener("pointermove", (event) => {
  if (!drag || !event.buttons) return;
  drag.hasMoved ||= Math.hypot(event.clientX - drag.x, event.clientY - drag.y) > 4;
  if (!drag.hasMoved) return;
  const at = pointOf(event);
  if (drag.node) [drag.node.x, drag.node.y] = [at.x, at.y];
  else [view.x, view.y] = [view.x + drag.from.x - at.x, view.y + drag.from.y - at.y];
  draw();
});
svg.addEventListener("click", (event) => drag?.hasMoved && event.preventDefault());
addEventListener("pointerup", () => setTimeout(() => (drag = null))); // after the click that follows
svg.addEventListener("dragstart", (event) => event.preventDefault());
svg.addEventListener("wheel", (event) => {
  event.preventDefault();
  zoom(event.deltaY > 0 ? 1.15 : 1 / 1.15, pointOf(event));
}, { passive: false });
for (const button of document.querySelectorAll("[data-zoom]")) button.onclick = () => zoom(Number(button.dataset.zoom));
document.querySelector("#find").addEventListener("input", lightFound);

const show = () => load().catch((error) => (document.querySelector("#problem").textContent = error.message));
depth?.addEventListener("change", show);
show();
