// Uses the official JavaScript SDK as its users do. Arguments: the base URL, and the user's name.
import assert from "node:assert/strict";
import OpenAI from "openai";

const [baseURL, name] = process.argv.slice(2);
const client = new OpenAI({ baseURL, defaultHeaders: { "X-Recollect-User": name } });
const completions = client.chat.completions;
const asking = (content, more) => ({ model: "recollect", messages: [{ role: "user", content }], ...more });
const question = asking("What is the capital of Peru?");

const whole = await completions.create(question);
assert.deepEqual([whole.choices[0].message.content, whole.recollect.level], ["It is Lima.", 3]);

const chunks = [];
const stream = await completions.create({ ...question, stream: true, stream_options: { include_usage: true } });
for await (const chunk of stream) chunks.push(chunk);
assert.equal(chunks.map((chunk) => chunk.choices[0]?.delta.content ?? "").join(""), "It is Lima.");
assert.deepEqual(chunks.at(-1).usage, whole.usage);
assert.equal(await completions.stream(question).finalContent(), "It is Lima.");

for (const stream of [false, true]) {
  const cities = [];
  const weather = ({ city }) => cities.push(city) && "mild";
  const tool = { name: "weather", function: weather, parse: JSON.parse, parameters: { type: "object" } };
  const request = asking("Check the weather.", { tools: [{ type: "function", function: tool }], stream });
  assert.equal(await completions.runTools(request).finalContent(), "Both are mild.");
  assert.deepEqual(cities, ["Lima", "Quito"]);
}

const names = [];
for await (const model of client.models.list()) names.push(model.id);
assert.deepEqual(names, ["recollect", "recollect-no-memory", "scripted"]);
assert.equal((await client.models.retrieve("recollect")).id, "recollect");

await assert.rejects(client.models.retrieve("none"), OpenAI.NotFoundError);
await assert.rejects(completions.create({ ...question, temperature: 9 }), OpenAI.BadRequestError);
await assert.rejects(new OpenAI({ baseURL, apiKey: "wrong" }).models.list(), OpenAI.AuthenticationError);
await assert.rejects(completions.stream(asking("Break off.")).finalContent(), { code: "model_failed" });
