// One turn, on its own socket. If the socket drops, the turn continues on the server and is resumed.
import { call, UNREACHABLE } from "../api.js";

const ADDRESS = `${location.origin.replace(/^http/, "ws")}/ws/chat`;
const MAX_WAIT = 5000;

// Not randomUUID, which plain HTTP lacks.
const randomId = () => [...crypto.getRandomValues(new Uint32Array(4))].map((part) => part.toString(36)).join("");

// `listen` gets the server's events, and three of this class: `dropped`, `replay` before the events start over, and
// `refused` when the server is too busy, and the message will be sent again.
// The last event is `done` or `error`.
export class Turn {
  #socket;
  #timer;
  #unsent;
  #unanswered; // the message, until the server has begun its turn
  #listen;
  #attempts = 0;
  #isOver = false;
  #isStopping = false;

  // Give the `message` to send, or the `id` of a turn that is running.
  constructor({ message, id = randomId() }, listen) {
    this.id = id;
    this.#unsent = this.#unanswered = message;
    this.#listen = listen;
    this.#connect();
    addEventListener("pagehide", this.#giveBack);
  }

  // Stopping puts the text back in the box, whose draft survives a reload.
  #giveBack = () => this.#unsent && this.stop();

  stop() {
    this.#isStopping = true;
    if (this.#socket.readyState === WebSocket.OPEN) this.#send({ type: "stop" });
    else if (this.#unsent) this.#fail("cancelled", "");
    else if (this.#attempts) this.#fail("abandoned", "The connection was lost, so this reply may be incomplete.");
  }

  // Stops listening. The turn itself goes on.
  leave() {
    this.#isOver = true;
    clearTimeout(this.#timer);
    removeEventListener("pagehide", this.#giveBack);
    this.#socket.close();
  }

  #send(event) {
    this.#socket.send(JSON.stringify(event));
  }

  #connect() {
    let isReplay = !this.#unsent;
    this.#socket = new WebSocket(ADDRESS);
    this.#socket.onopen = () => {
      this.#send({ type: isReplay ? "resume" : "message", request_id: this.id, ...this.#unsent });
      this.#unsent = null;
      if (this.#isStopping) this.#send({ type: "stop" });
    };
    this.#socket.onmessage = ({ data }) => {
      const event = JSON.parse(data);
      this.#attempts = 0;
      if (event.retry_after && !event.status && this.#unanswered && !this.#isStopping) return this.#sendLater(event);
      this.#unanswered = null;
      if (isReplay && event.type !== "error") this.#tell({ type: "replay" });
      isReplay = false;
      this.#tell(event);
    };
    this.#socket.onclose = () => this.#isOver || this.#recover();
  }

  #sendLater({ error, retry_after }) {
    this.#unsent = this.#unanswered;
    this.#socket.onclose = null;
    this.#socket.close();
    this.#tell({ type: "refused", error });
    this.#timer = setTimeout(() => this.#connect(), retry_after * 1000);
  }

  async #recover() {
    this.#attempts++;
    if (!this.#unsent) this.#tell({ type: "dropped" });
    // A refused socket does not say why, but the API does.
    const trouble = await call("GET", "/api/v1/auth/me").then(
      () => null,
      (error) => error,
    );
    if (this.#isOver) return;
    if (trouble?.status === 401) return this.#fail("logged_out", trouble.message);
    if (this.#unsent && trouble) return this.#fail("unreachable", UNREACHABLE);
    if (this.#unsent && this.#attempts > 2) {
      return this.#fail(
        "unreachable",
        "The chat’s websocket was refused. If there is a proxy, it must pass /ws/chat on.",
      );
    }
    this.#timer = setTimeout(() => this.#connect(), Math.min(125 * 2 ** this.#attempts, MAX_WAIT));
  }

  #fail(code, message) {
    this.#tell({ type: "error", error: { code, message } });
  }

  #tell(event) {
    if (this.#isOver) return;
    if (event.type === "done" || event.type === "error") this.leave();
    this.#listen(event);
  }
}
