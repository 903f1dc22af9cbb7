import { call } from "./api.js";
import { day, element } from "./dom.js";
import { answer, cancel, follow, isRunning, isSearchable, stageOf, summaryOf, upload } from "./import-upload.js";

const FORMATS = {
  chatgpt: "ChatGPT export",
  claude: "Claude export",
  "open-webui": "Open WebUI export",
  telegram: "Telegram export",
  whatsapp: "WhatsApp chat",
  slack: "Slack export",
  gemini: "Gemini activity",
  librechat: "LibreChat export",
  "claude-code": "Claude Code log",
  codex: "Codex log",
  mem0: "mem0 export",
  recollect: "Recollect export",
  vault: "Vault",
  markdown: "Markdown",
  text: "Text",
  pdf: "PDF",
  doc: "Word document",
  docx: "Word document",
  odt: "Document",
  rtf: "Document",
  ppt: "Presentation",
  pptx: "Presentation",
  odp: "Presentation",
  xlsx: "Spreadsheet",
  ods: "Spreadsheet",
  epub: "E-book",
  html: "Web page",
  mixed: "Several kinds of file",
};
const ANSWERS = {
  date_order: { "Day first": "dmy", "Month first": "mdy" },
  confirm: { "Import anyway": true },
};
const form = document.querySelector("#choose");
const zone = document.querySelector("#drop");
const list = document.querySelector("#imports");
const older = document.querySelector("#older");
const notice = document.querySelector("#notice");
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
  #question = element("p", { className: "said", ariaLive: "polite" });
  #choices = element("div", { className: "choices" });
  #leftOut = element("details", { className: "small" });
  #warnings = element("details", { className: "small" });

  // The file is known only to the page that sent it, which keeps it for another try.
  constructor(file) {
    this.file = file;
    const head = element("div", { className: "head" }, element("span", {}, this.#title, " ", this.#when), this.#cancel);
    const outcome = [this.#summary, this.#error, this.#question, this.#choices, this.#leftOut, this.#warnings];
    this.node = element("li", {}, head, this.#bar, this.#stage, ...outcome);
  }

  show = (job) => {
    this.job = job;
    this.node.dataset.status = job.status;
    if (job.id) this.node.id = job.id;
    this.#title.textContent = this.file?.name ?? FORMATS[job.format] ?? (job.format?.toUpperCase() || "A file");
    this.#when.textContent = [job.created_at && day(job.created_at), job.workspace].filter(Boolean).join(" · ");
    this.#bar.hidden = !isRunning(job);
    if (job.status === "queued") this.#bar.removeAttribute("value");
    else this.#bar.value = job.progress ?? 0;
    this.#cancel.hidden = !job.question && (!isRunning(job) || isSearchable(job));
    this.#stage.textContent = ["done", "failed", "waiting"].includes(job.status) ? "" : stageOf(job);
    const summary = summaryOf(job);
    this.#summary.ariaBusy = isRunning(job) && !isSearchable(job);
    if (this.#summary.textContent !== summary) this.#summary.textContent = summary;
    this.#error.textContent = job.error ?? "";
    this.#question.textContent = job.question?.message ?? "";
    this.#choices.replaceChildren(...this.#buttonsFor(job));
    const warnings = job.warnings ?? [];
    const reasons = (job.left_out ?? []).map(({ reason, count }) => `${count.toLocaleString()} × ${reason}`);
    fill(this.#leftOut, "What was left out", reasons);
    fill(this.#warnings, warnings.length === 1 ? "1 warning" : `${warnings.length} warnings`, warnings);
  };

  #buttonsFor({ status, question }) {
    const button = (label, onclick) => element("button", { onclick }, label);
    if (question?.field === "me") return [this.#whoIsMe(question.choices)];
    if (question) {
      const answers = Object.entries(ANSWERS[question.field]);
      return answers.map(([label, value]) => button(label, () => this.#answer({ [question.field]: value })));
    }
    return this.file?.size && ["failed", "cancelled"].includes(status) ? [button("Try again", () => this.start())] : [];
  }

  // Several can be ticked, since someone may go by another name in each chat.
  #whoIsMe(names) {
    const boxes = names.map((value) => element("input", { type: "checkbox", value }));
    const ticked = () => boxes.filter((box) => box.checked).map((box) => box.value);
    const labels = boxes.map((box) => element("label", { className: "tick said" }, box, box.value));
    const yes = element("button", { className: "primary", disabled: true, onclick: () => this.#answer({ me: ticked() }) }, "That is me");
    const none = element("button", { onclick: () => this.#answer({ me: [] }) }, "None of them");
    const onchange = () => (yes.disabled = !ticked().length);
    const people = element("div", { className: "people", role: "group", ariaLabel: "Speakers", onchange }, ...labels);
    return element("div", { className: "who" }, people, yes, " ", none);
  }

  #answer(fields) {
    answer(this.job, fields).then((job) => this.follow(job), this.#showError);
  }

  // Uses the form's current values, so that a retry can go to another workspace.
  start() {
    const options = { workspace: form.workspace.value.trim(), includeForgotten: form.forgotten.checked };
    const { signal } = (this.#aborter = new AbortController());
    this.show({ status: "queued" });
    unsent += 1;
    uploads = uploads.then(() => signal.aborted || this.#send({ ...options, signal })).then(() => (unsent -= 1));
  }

  async #send(options) {
    try {
      this.follow(await upload(this.file, { ...options, onChange: this.show }));
    } catch (error) {
      if (!options.signal.aborted) this.show({ status: "failed", error: error.message });
    }
  }

  follow(job) {
    follow(job, { onChange: this.show }).catch(this.#showError);
  }

  #stop() {
    if (this.job.id) return cancel(this.job).then(this.show, this.#showError);
    this.#aborter.abort();
    this.show({ status: "cancelled" });
  }

  #showError = (error) => {
    this.#error.textContent = error.message;
  };
}

function fill(details, summary, lines) {
  details.hidden = !lines.length;
  if (lines.join("") === [...details.querySelectorAll("p")].map((line) => line.textContent).join("")) return;
  const paragraphs = lines.map((line) => element("p", { className: "said" }, line));
  details.replaceChildren(element("summary", {}, summary), ...paragraphs);
}

function showNotice() {
  const name = (form.workspace.value.trim() || "default").toLowerCase();
  const chosen = [...form.workspace.list.options].find((option) => option.value.toLowerCase() === name);
  notice.textContent = chosen?.dataset.notice ?? "";
}

function add(files) {
  const rows = files.map((file) => {
    const row = new Row(file);
    row.start();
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

form.workspace.oninput = showNotice;
showNotice();
form.onsubmit = (event) => event.preventDefault();
form.files.onchange = () => {
  add([...form.files.files]);
  form.files.value = ""; // so that the same file can be chosen again
};
// Accept a drop anywhere on the page, since a near miss would make the browser open the file.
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
