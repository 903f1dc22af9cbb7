// Files dropped into the chat are imported. A document is then named in the draft, so that it can be asked about.
import { call } from "../api.js";
import { importFile, isSearchable, stageOf, summaryOf } from "../import-upload.js";
import { restoreDraft, showProblem } from "./composer.js";
import { byId } from "./controls.js";

const [picker, status] = ["files", "file-status"].map(byId);

async function importDropped(file, workspace) {
  const onChange = (job) => (status.textContent = `${file.name}: ${stageOf(job)}`);
  const job = await importFile(file, { workspace, onChange, until: isSearchable });
  if (!isSearchable(job)) throw new Error(job.error || stageOf(job));
  status.textContent = `${file.name}: ${summaryOf(job)}`;
  const query = new URLSearchParams({ external_id: `file:${file.name}`, workspace: workspace ?? "default", limit: 1 });
  const [note] = (await call("GET", `/v1/memories?${query}`)).results;
  if (note) restoreDraft(`${note.id} `);
}

export function clearFiles() {
  status.textContent = "";
}

// `place` returns the open conversation.
export function startFiles(place, onImported) {
  async function take(files) {
    const { isPrivate, workspace } = place();
    showProblem(isPrivate ? "A file would be stored, so it cannot be added to a private chat." : "");
    for (const file of isPrivate ? [] : files) {
      await importDropped(file, workspace).then(onImported, (error) => {
        clearFiles();
        showProblem(`${file.name}: ${error.message}`);
      });
    }
  }

  byId("attach").onclick = () => picker.click();
  picker.onchange = () => take([...picker.files]).finally(() => (picker.value = ""));
  addEventListener("dragover", (event) => event.dataTransfer.types.includes("Files") && event.preventDefault());
  addEventListener("drop", (event) => {
    if (!event.dataTransfer.files.length) return;
    event.preventDefault();
    take([...event.dataTransfer.files]);
  });
}
