import { element } from "./dom.js";

export const UNREACHABLE = "Recollect cannot be reached. Is it still running?";

const refusal = (message, status) => Object.assign(new Error(message), { status });

let lastWrite; // the last write, until the server answers it

// Calls the REST API with the browser's login. Rejects with the server's own message, and its `status`.
// A write that is repeated before its answer, by a double click or a retry, takes effect only once.
export function call(method, path, body) {
  if (method === "GET") return send(method, path, body);
  const request = JSON.stringify([method, path, body]);
  if (lastWrite?.request !== request) lastWrite = { request, key: randomId() };
  const write = lastWrite;
  const answered = () => lastWrite === write && (lastWrite = undefined);
  write.pending ??= send(method, path, body, { "Idempotency-Key": write.key }).then(
    (data) => {
      answered();
      return data;
    },
    (error) => {
      write.pending = undefined;
      if (error.status < 500) answered();
      throw error;
    },
  );
  return write.pending;
}

// crypto.randomUUID is missing on a plain HTTP address.
export function randomId() {
  return [...crypto.getRandomValues(new Uint8Array(8))].map((byte) => byte.toString(16).padStart(2, "0")).join("");
}

async function pause(seconds) {
  const textContent = "You have too many requests under way. Trying again…";
  const notice = element("p", { className: "notice retrying", role: "status", textContent });
  document.body.append(notice);
  await new Promise((resolve) => setTimeout(resolve, 1000 * seconds));
  notice.remove();
}

async function send(method, path, body, headers, retries = 5) {
  let response;
  try {
    response = await fetch(path, {
      method,
      headers: {
        "Content-Type": "application/json",
        "X-CSRFToken": document.querySelector("[name=csrfmiddlewaretoken]").value,
        ...headers,
      },
      body: body && JSON.stringify(body),
    });
  } catch {
    throw new Error(UNREACHABLE);
  }
  if (response.status === 401) throw refusal("You are logged out. Reload the page to log in.", 401);
  const data = await response.json().catch(() => null);
  if (data?.error?.code === "too_many_requests" && retries) {
    await pause(response.headers.get("Retry-After"));
    return send(method, path, body, headers, retries - 1);
  }
  if (!response.ok) {
    throw refusal(data?.error?.message ?? `The server answered with status ${response.status}.`, response.status);
  }
  return data;
}
