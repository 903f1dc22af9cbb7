import { call } from "./api.js";
import { day, element } from "./dom.js";
import { cancel, follow, isRunning, isSearchable, stageOf, summaryOf, upload } from "./import-upload.js";

const FORMATS = {
  chatgpt: "ChatGPT export",
  claude: "Claude export",
  "open-webui": "Open WebUI export",
  mem0: "mem0 export",
  recollect: "Recollect export",
  vault: "Vault",
  markdown: "Markdown",
  text: "Text",
  mixed: "Several kinds of file",
};
const form = document.querySelector("#choose");
const zone = document.querySelector("#drop");
const list = document.querySelector("#imports");
const older = document.querySelector("#older");
let uploads = Promise.resolve();
let unsent = 0;

class Row {
  #aborter = new AbortController();
  #title = element("strong", { className: "said" });
  #when = element("span", { className: "muted small" });
  #cancel = element("button", { className: "link", onclick: () => this.#stop() }, "Cancel");
  #bar = element("progress", { ariaLabel: "Progress" });
  #stage = element("p", { className: "muted small" });
  #summary = element("p", { role: "status" });
  #error = element("p", { className: "error said", role: "alert" });
  #warnings = element("details", { className: "small" });

  // A file's name is known only to the page that sent it.
  constructor(name) {
    this.name = name;
    const head = element("div", { className: "head" }, element("span", {}, this.#title, " ", this.#when), this.#cancel);
    this.node = element("li", {}, head, this.#bar, this.#stage, this.#summary, this.#error, this.#warnings);
  }

  show = (job) => {
    this.job = job;
    this.node.dataset.status = job.status;
    if (job.id) this.node.id = job.id;
    this.#title.textContent = this.name ?? FORMATS[job.format] ?? (job.format?.toUpperCase() || "A file");
    this.#when.textContent = [job.created_at && day(job.created_at), job.workspace].filter(Boolean).join(" · ");
    this.#bar.hidden = !isRunning(job);
    if (job.status === "queued") this.#bar.removeAttribute("value");
    else this.#bar.value = job.progress ?? 0;
    this.#cancel.hidden = !isRunning(job) || isSearchable(job);
    this.#stage.textContent = ["done", "failed"].includes(job.status) ? "" : stageOf(job);
    const summary = summaryOf(job);
    this.#summary.ariaBusy = isRunning(job) && !isSearchable(job);
    if (this.#summary.textContent !== summary) this.#summary.textContent = summary;
    this.#error.textContent = job.error ?? "";
    this.#showWarnings(job.warnings ?? []);
  };

  #showWarnings(warnings) {
    this.#warnings.hidden = !warnings.length;
    if (warnings.length === this.#warnings.querySelectorAll("p").length) return;
    this.#warnings.replaceChildren(
      element("summary", {}, warnings.length === 1 ? "1 warning" : `${warnings.length} warnings`),
      ...warnings.map((warning) => element("p", { className: "said" }, warning)),
    );
  }

  async send(file, options) {
    try {
      this.follow(await upload(file, { ...options, onChange: this.show, signal: this.#aborter.signal }));
    } catch (error) {
      this.show(this.#aborter.signal.aborted ? { status: "cancelled" } : { status: "failed", error: error.message });
    }
  }

  follow(job) {
    follow(job, { onChange: this.show }).catch(this.#complain);
  }

  #stop() {
    if (this.job.id) return cancel(this.job).then(this.show, this.#complain);
    this.#aborter.abort();
    this.show({ status: "cancelled" });
  }

  #complain = (error) => {
    this.#error.textContent = error.message;
  };
}

function add(files) {
  const options = { workspace: form.workspace.value.trim(), includeForgotten: form.forgotten.checked };
  const rows = files.map((file) => {
    const row = new Row(file.name);
    row.show({ status: "queued" });
    unsent += 1;
    uploads = uploads.then(() => row.send(file, options)).then(() => (unsent -= 1));
    return row.node;
  });
  list.prepend(...rows);
  rows[0]?.scrollIntoView({ block: "nearest" });
}

async function loadEarlier(address) {
  try {
    const { results, next } = await call("GET", address);
    for (const job of results.filter(({ id }) => !document.getElementById(id))) {
      const row = new Row();
      list.append(row.node);
      row.follow(job);
    }
    older.hidden = !next;
    older.onclick = () => loadEarlier(`/v1/imports${new URL(next).search}`);
  } catch (error) {
    list.append(element("li", { className: "error" }, error.message));
  }
}

form.onsubmit = (event) => event.preventDefault();
form.files.onchange = () => {
  add([...form.files.files]);
  form.files.value = ""; // so that the same file can be chosen again
};
// Anywhere on the page, since a near miss would make the browser leave for the file.
addEventListener("dragover", (event) => {
  if (!event.dataTransfer.types.includes("Files")) return;
  event.preventDefault();
  zone.classList.add("ready");
});
addEventListener("dragleave", (event) => event.relatedTarget || zone.classList.remove("ready"));
addEventListener("drop", (event) => {
  zone.classList.remove("ready");
  if (!event.dataTransfer.files.length) return;
  event.preventDefault();
  add([...event.dataTransfer.files]);
});
addEventListener("beforeunload", (event) => unsent && event.preventDefault());
loadEarlier("/v1/imports?limit=10");
