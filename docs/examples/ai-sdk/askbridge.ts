// A `toolApproval` rule for the AI SDK that asks people through askbridge.

import { createHash } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";

import type { ToolApprovalStatus } from "ai";

export interface Settings {
  /** An approval holds only within this conversation. */
  conversation: string;
  /** The tools that run without asking. */
  except?: string[];
  binding?: string;
  source?: string;
  timeout_seconds?: number;
  metadata?: Record<string, unknown>;
  quorum?: number;
  to?: string[];
  undo_seconds?: number;
  delay_seconds?: number;
}

interface ToolCall {
  toolCallId: string;
  toolName: string;
  input: unknown;
}

interface Ask {
  id: string;
  status: string;
  details: string | null;
  answers: { selected: string[]; notes: string | null }[];
  answered_by: { name: string; via: string; untrusted?: boolean }[];
  comments: { from: string; text: string }[];
  reason: string | null;
  collected_at: string | null;
}

const PATIENCE_MS = 60_000;

export function askPeople({ conversation, except = [], ...routing }: Settings) {
  if (!conversation) throw new Error("`conversation` must name the conversation");

  // A rule that returns nothing runs the tool, so every path here gives a status or throws.
  return async ({ toolCall }: { toolCall: ToolCall }): Promise<NonNullable<ToolApprovalStatus>> => {
    if (except.includes(toolCall.toolName)) return "not-applicable";
    // No line of JSON starts with a backtick, so no argument can end the fence.
    const details = "```json\n" + JSON.stringify(toolCall.input, null, 2) + "\n```";
    if ([...details].length > 20_000) return deny("Its arguments are too long for people to review.");

    let ask = await post(toolCall.toolCallId, {
      ...routing,
      kind: "permission",
      question: `Call ${toolCall.toolName}?`,
      details,
      options: [{ label: "Allow", allow_note: false }, "Deny"],
      allow_other: false,
      context: conversation,
    });
    if (ask.details !== details) {
      await send(`/${ask.id}/cancel`, { body: {} });
      return deny("Its arguments seem to hold a credential, which cannot be shown for review.");
    }
    while (ask.status === "pending") ask = await send(`/${ask.id}?wait=25`, { patience: Infinity });
    return verdict(await send(`/${ask.id}/collect`, { body: {} }));
  };
}

/** Finds the call's ask, or makes it. A collected ask was used, so it is passed over. */
async function post(callId: string, body: object): Promise<Ask> {
  for (let spent = 0; ; spent++) {
    const key = createHash("sha256").update(JSON.stringify([callId, body, spent])).digest("hex");
    const ask = await send("", { body, key });
    if (ask.collected_at === null) return ask;
  }
}

function verdict(ask: Ask): NonNullable<ToolApprovalStatus> {
  const who = ask.answered_by.map((responder) => responder.name).join(" and ");
  const comments = ask.comments.filter(({ from }) => from === "person").map(({ text }) => text);
  const words = [ask.answers[0]?.notes, ask.reason, ...comments].filter(Boolean);
  const said = words.length > 0 ? ` What was said: ${JSON.stringify(words)}` : "";
  if (ask.status !== "answered") return deny(`Nobody approved it (the request is ${ask.status}).${said}`);
  if (ask.answers[0].selected[0] !== "Allow") return deny(`${who} denied it.${said}`);
  if (ask.answered_by.some((responder) => responder.via === "local" || responder.untrusted)) {
    throw new Error("the answer grants no permission: it was local, or came through an untrusted relay");
  }
  return { type: "approved", reason: `${who} allowed this call.` };
}

function deny(why: string): NonNullable<ToolApprovalStatus> {
  return { type: "denied", reason: `This call was not run. ${why}` };
}

/** Makes one request to `/v1/asks`, and repeats it while the bridge is away. */
async function send(
  path: string,
  { body, key, patience = PATIENCE_MS }: { body?: object; key?: string; patience?: number },
): Promise<Ask> {
  const { ASKBRIDGE_URL: url, ASKBRIDGE_TOKEN: token } = process.env;
  if (!url || !token) throw new Error("set ASKBRIDGE_URL and ASKBRIDGE_TOKEN");
  const giveUp = Date.now() + patience;
  for (;;) {
    const reply = await fetch(`${url.replace(/\/$/, "")}/v1/asks${path}`, {
      method: body ? "POST" : "GET",
      headers: { Authorization: `Bearer ${token}`, ...(key && { "Idempotency-Key": key }) },
      body: JSON.stringify(body),
      signal: AbortSignal.timeout(PATIENCE_MS),
    })
      .then(async (response) => ({ status: response.status, text: await response.text() }))
      .catch((error) => ({ status: 503, text: String(error) }));
    if (reply.status < 300) return JSON.parse(reply.text);
    // An ask that settled before it could be cancelled comes back with the refusal.
    if (reply.status === 409) return JSON.parse(reply.text).ask;
    const isPassing = reply.status >= 500 || reply.status === 429;
    if (!isPassing || Date.now() > giveUp) throw new Error(`askbridge: ${reply.text}`);
    await sleep(500);
  }
}
