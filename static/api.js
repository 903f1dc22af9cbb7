export const UNREACHABLE = "Recollect cannot be reached. Is it still running?";

const refusal = (message, status) => Object.assign(new Error(message), { status });

// Calls the REST API with the browser's login. Rejects with the server's own message, and its `status`.
export async function call(method, path, body) {
  let response;
  try {
    response = await fetch(path, {
      method,
      headers: {
        "Content-Type": "application/json",
        "X-CSRFToken": document.querySelector("[name=csrfmiddlewaretoken]").value,
      },
      body: body && JSON.stringify(body),
    });
  } catch {
    throw new Error(UNREACHABLE);
  }
  if (response.status === 401) throw refusal("You are logged out. Reload the page to log in.", 401);
  const data = await response.json().catch(() => null);
  if (!response.ok) {
    throw refusal(data?.error?.message ?? `The server answered with status ${response.status}.`, response.status);
  }
  return data;
}
