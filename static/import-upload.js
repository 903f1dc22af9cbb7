// Uploads a file and polls its import until it ends. It does not touch the DOM.
import { call, UNREACHABLE } from "./api.js";

const PATH = "/v1/imports";
const MAX_SIZE = 4 * 2 ** 30;
const STAGES = {
  uploading: "Uploading",
  queued: "Waiting for its turn",
  reading: "Reading the file",
  waiting: "Answer on the Import page",
  storing: "Storing",
  embedding: "Found by keyword already. Preparing search by meaning",
  done: "Done",
  failed: "Failed",
  cancelled: "Cancelled",
  interrupted: "Interrupted. Run the same import command to go on",
};

export const isRunning = (job) => ["uploading", "queued", "reading", "storing", "embedding"].includes(job.status);
export const isSearchable = (job) => ["embedding", "done"].includes(job.status);
export const answer = (job, fields) => call("PATCH", `${PATH}/${job.id}`, fields);
export const cancel = (job) => call("DELETE", `${PATH}/${job.id}`);

// The cookie's token stays current even after a new login in another tab.
const csrfToken = () =>
  document.cookie.match(/(?:^|; )csrftoken=(\w+)/)?.[1] ?? document.querySelector("[name=csrfmiddlewaretoken]").value;

// Resolves with the import. Until then `onChange` gets {status: "uploading", progress, seconds_left}.
export function upload(file, { workspace, includeForgotten, onChange, signal } = {}) {
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    if (!file.size) throw new Error("It is empty, or a folder. Zip a folder first.");
    if (file.size > MAX_SIZE) throw new Error("It is larger than 4 GB. Leave out its images, or use the import command.");
    const body = new FormData();
    body.append("file", file);
    if (workspace) body.append("workspace", workspace);
    if (includeForgotten) body.append("include_forgotten", "true");
    const request = new XMLHttpRequest(); // fetch cannot report an upload's progress
    const began = performance.now();
    request.upload.onprogress = ({ loaded, total }) => {
      const seconds_left = loaded ? ((performance.now() - began) / 1000 / loaded) * (total - loaded) : null;
      onChange?.({ status: "uploading", progress: loaded / total, seconds_left });
    };
    request.onload = () => {
      if (request.status === 202) return resolve(request.response);
      if (request.status === 401) return reject(new Error("You are logged out. Log in in another tab, then try again."));
      reject(new Error(request.response?.error?.message ?? `The server answered with status ${request.status}.`));
    };
    request.onerror = () => reject(new Error(`${UNREACHABLE} If this is a folder, zip it first.`));
    request.onabort = () => reject(signal.reason);
    signal?.addEventListener("abort", () => request.abort());
    request.open("POST", PATH);
    request.responseType = "json";
    request.setRequestHeader("X-CSRFToken", csrfToken());
    request.send(body);
  });
}

// Resolves with the import once it has ended, or once `until` holds. It survives a restart of the server.
export async function follow(job, { onChange, until } = {}) {
  for (let pause = 250; ; pause = Math.min(pause * 1.3, 1500)) {
    onChange?.(job);
    if (!isRunning(job) || until?.(job)) return job;
    await new Promise((resolve) => setTimeout(resolve, pause));
    try {
      job = await call("GET", `${PATH}/${job.id}`);
    } catch (error) {
      if (error.status < 500) throw error;
    }
  }
}

export async function importFile(file, options = {}) {
  return follow(await upload(file, options), options);
}

const counted = (count, noun) => `${count.toLocaleString()} ${noun}${count === 1 ? "" : "s"}`;
const listed = (parts) => new Intl.ListFormat("en").format(parts);

function timeLeft(seconds) {
  if (seconds < 55) return counted(Math.ceil(seconds / 5) * 5, "second");
  return seconds < 5400 ? counted(Math.round(seconds / 60), "minute") : counted(Math.round(seconds / 3600), "hour");
}

// "Storing · 40% · about 2 minutes left"
export function stageOf(job) {
  if (job.question) return `${job.question.message} ${STAGES.waiting}.`;
  const hasProgress = isRunning(job) && job.status !== "queued";
  const left = hasProgress && job.seconds_left > 1 && `about ${timeLeft(job.seconds_left)} left`;
  return [STAGES[job.status], hasProgress && `${Math.floor(job.progress * 100)}%`, left].filter(Boolean).join(" · ");
}

// "Added 2 conversations and 14 messages. Skipped 3 already stored."
export function summaryOf(job) {
  const kinds = ["conversation", "message", "note", "page", "file"].filter((kind) => job[`${kind}s`]);
  const added = listed(kinds.map((kind) => counted(job[`${kind}s`], kind)));
  const reasons = {
    already_stored: "already stored",
    forgotten: "that you had forgotten",
    unreadable: "that could not be read",
    ignored: "left out on purpose",
  };
  const skipped = Object.entries(reasons).flatMap(([name, why]) => (job[name] ? `${job[name].toLocaleString()} ${why}` : []));
  const first = added ? `Added ${added}.` : isSearchable(job) && "Nothing new was added.";
  return [first, skipped.length && `Skipped ${listed(skipped)}.`].filter(Boolean).join(" ");
}
