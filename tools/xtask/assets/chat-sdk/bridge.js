// The peer of `cargo xtask bench`: the least that does askbridge's main job with the Chat SDK.
// It checks no token and no responder, and keeps nothing on disk.

import { createServer } from "node:http";
import { json } from "node:stream/consumers";

import { createMemoryState } from "@chat-adapter/state-memory";
import { createTelegramAdapter } from "@chat-adapter/telegram";
import { Actions, Button, Card, CardText, Chat } from "chat";

const [port, apiUrl, botToken] = process.argv.slice(2);
const telegram = createTelegramAdapter({ apiUrl, botToken, mode: "polling" });
const chat = new Chat({
  userName: "bench_bot",
  adapters: { telegram },
  state: createMemoryState(),
  logger: "error",
});
const waiting = new Map();
let asks = 0;

chat.onAction("pick", (event) => {
  const [id, option] = event.value.split(":");
  waiting.get(id)?.(option);
  waiting.delete(id);
});

async function ask({ question, options, binding }, reply) {
  const id = String(++asks);
  const pressed = new Promise((resolve) => waiting.set(id, resolve));
  const buttons = options.map((label, index) => Button({ id: "pick", label, value: `${id}:${index}` }));
  const thread = `telegram:${binding.slice(1)}`;
  const card = await telegram.postMessage(thread, Card({ children: [CardText(question), Actions(buttons)] }));
  const label = options[await pressed];
  reply({ status: "answered", answers: [{ selected: [label] }] });
  await telegram.editMessage(thread, card.id, `${question}\n${label}`);
}

await chat.initialize();
createServer(async (request, response) => {
  if (request.method === "GET") return response.end();
  await ask(await json(request), (body) => response.end(JSON.stringify(body)));
}).listen(Number(port), "127.0.0.1");
