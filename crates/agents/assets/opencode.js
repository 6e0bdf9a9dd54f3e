// Written by `askbridge install opencode`, which replaces this file and can remove it.
// It keeps any flags that you add at the end of the next two lists.
const SERVER = ["askbridge", "mcp"];
const HOOK = ["askbridge", "hook", "--client", "opencode"];

import { spawn } from "node:child_process";

/**
 * @typedef {{ type: string, properties: Record<string, any> }} Event
 * @typedef {{ method: string, url: string, body?: unknown }} Request
 * @typedef {{ _client: { request(request: Request): Promise<{ data?: any, error?: unknown }> } }} Client
 * @typedef {{ tool: string, sessionID: string, callID: string }} Call
 * @typedef {"answered" | "closed" | "applied" | "refused"} Ending
 * @typedef {{ session: string, end(ending: Ending): void }} Prompt
 */

/**
 * Runs the hook once for each prompt. The hook reads the prompt on one line, and prints the request
 * that answers it, if chat does. One more line then tells it how the prompt ended.
 * @param {{ client: Client }} opencode
 */
export const Askbridge = async ({ client }) => {
  /** @type {Map<string, Prompt>} Open prompts by their ids. A turn's end has its session's id. */
  const open = new Map();
  /** @type {Map<string, { session: string, tool: string, args: unknown }>} */
  const calls = new Map();
  /** @type {Set<string>} The sessions with a turn under way. */
  const busy = new Set();

  // The client that plugins are given has no methods for questions, so its transport is used.
  /** @param {string} url */
  const get = async (url) => (await client._client.request({ method: "GET", url })).data;

  /** @param {string} id @param {Ending} ending */
  function end(id, ending) {
    open.get(id)?.end(ending);
    open.delete(id);
  }

  /** @param {string} session */
  function endTurn(session) {
    // An aborted turn leaves its prompts behind with no event of their own.
    for (const [id, prompt] of open) if (prompt.session === session) end(id, "closed");
    for (const [id, call] of calls) if (call.session === session) calls.delete(id);
  }

  /** @param {string} id @param {Event} event */
  async function forward(id, { type, properties }) {
    /** @type {Prompt} */
    const prompt = { session: properties.sessionID, end() {} };
    open.set(id, prompt);
    const call = calls.get(`${prompt.session} ${properties.tool?.callID}`);
    let session = await get(`/session/${prompt.session}`);
    let message;
    if (type === "session.idle") {
      if (session.parentID) return;
      [message] = await get(`/session/${session.id}/message?limit=1`);
    }
    while (session.parentID) session = await get(`/session/${session.parentID}`);
    if (open.get(id) !== prompt) return;

    const hook = spawn(HOOK[0], HOOK.slice(1), { stdio: ["pipe", "pipe", "ignore"], detached: true });
    hook.on("error", () => {});
    hook.stdin.on("error", () => {});
    hook.stdin.write(`${JSON.stringify({ type, properties, session, call, message })}\n`);
    prompt.end = (ending) => hook.stdin.end(`${ending}\n`);
    let printed = "";
    for await (const piece of hook.stdout.setEncoding("utf8")) {
      printed += piece;
      if (!printed.endsWith("\n") || open.get(id) !== prompt) continue;
      // From here on, the event that ends the prompt is the result of our own request.
      open.delete(id);
      const request = { ...JSON.parse(printed), method: "POST" };
      const { error } = await client._client.request(request).catch((error) => ({ error }));
      prompt.end(error ? "refused" : "applied");
    }
  }

  /** @param {Event} event */
  async function handle(event) {
    const { id, requestID, sessionID, status, reply } = event.properties;
    if (/^(permission|question)\.(v2\.)?asked$/.test(event.type)) {
      await forward(id, event);
    } else if (/^(permission|question)\.(v2\.)?(replied|rejected)$/.test(event.type)) {
      end(requestID, reply === "reject" || event.type.endsWith("rejected") ? "closed" : "answered");
    } else if (event.type === "session.status" && status.type !== "idle") {
      busy.add(sessionID);
      end(sessionID, "answered");
    } else if (event.type === "session.deleted") {
      endTurn(sessionID);
    } else if (event.type === "session.idle" && busy.delete(sessionID)) {
      endTurn(sessionID);
      if (HOOK.includes("--follow-ups")) await forward(sessionID, event);
    }
  }

  // `opencode run` refuses its own prompts at once, and exits at the end of the turn.
  const isHeadless = process.argv.slice(2).includes("run");
  return {
    /** @param {{ mcp?: Record<string, unknown> }} config */
    async config(config) {
      config.mcp = { askbridge: { type: "local", command: SERVER }, ...config.mcp };
    },
    /** @param {Call} call @param {{ args: unknown }} input */
    async "tool.execute.before"({ tool, sessionID, callID }, { args }) {
      calls.set(`${sessionID} ${callID}`, { session: sessionID, tool, args });
    },
    /** @param {{ event: Event }} input */
    async event({ event }) {
      // Whatever fails here leaves the prompt to the terminal.
      if (!isHeadless) handle(event).catch(() => {});
    },
  };
};
