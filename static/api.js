// Calls the REST API with the browser's login. Rejects with the server's own message.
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
    throw new Error("Recollect cannot be reached. Is it still running?");
  }
  if (response.status === 401) throw new Error("You are logged out. Reload the page to log in.");
  const data = await response.json().catch(() => null);
  if (!response.ok) throw new Error(data?.error?.message ?? `The server answered with status ${response.status}.`);
  return data;
}
