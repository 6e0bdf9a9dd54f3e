// The asks that wait on this person, kept true through events, lost connections and sleep.

import { get, now, openEvents } from "./api.js";
import { keepDrafts } from "./drafts.js";

const RESYNC_MS = 30_000;
const RECONNECT_MS = 2000;

/** Fires `change` (detail: {ask, isNew}), `synced` and `connection` (detail: whether it is up). */
export const live = new EventTarget();

/** Open asks, and those that settled while the page was open. */
export const asks = new Map();

let hasSynced = false;

export const openAsks = () => [...asks.values()].filter((ask) => ask.status === "pending");

export function follow() {
  connect();
  // A connection can die without an error, so the page also looks for itself.
  setInterval(resync, RESYNC_MS);
  setInterval(checkDeadlines, 3000);
  window.addEventListener("online", resync);
  document.addEventListener("visibilitychange", () => document.hidden || resync());
}

export async function refresh(id) {
  try {
    accept(await get(`/inbox/asks/${id}`));
  } catch (error) {
    if (error.status !== 404) throw error;
    asks.delete(id);
    tell("change", { ask: { id, status: "gone" } });
  }
}

function connect() {
  const events = openEvents();
  events.addEventListener("open", resync);
  events.addEventListener("error", () => {
    events.close();
    resync().then(() => setTimeout(connect, RECONNECT_MS));
  });
  for (const kind of ["ask.requested", "ask.delivered", "ask.resolved"]) {
    events.addEventListener(kind, (event) => refresh(JSON.parse(event.data).id).catch(lost));
  }
}

async function resync() {
  try {
    const missing = new Set(openAsks().map((ask) => ask.id));
    let cursor = "";
    do {
      const page = await get("/inbox/asks", { status: "pending", cursor });
      for (const ask of page.asks) {
        missing.delete(ask.id);
        accept(ask);
      }
      cursor = page.next_cursor;
    } while (cursor);
    // Only the bridge knows how these ended: the page never guesses.
    await Promise.all([...missing].map(refresh));
    keepDrafts((id) => asks.get(id)?.status === "pending");
    hasSynced = true;
    tell("synced");
    tell("connection", true);
  } catch {
    lost();
  }
}

function checkDeadlines() {
  const isOverdue = (ask) => ask.expires_at && Date.parse(ask.expires_at) < now();
  for (const ask of openAsks().filter(isOverdue)) refresh(ask.id).catch(lost);
}

function accept(ask) {
  const known = asks.get(ask.id);
  // Replies can overtake each other, and an outcome is never undone.
  if (known && known.status !== "pending" && ask.status === "pending") return;
  asks.set(ask.id, ask);
  tell("change", { ask, isNew: !known && hasSynced && ask.status === "pending" });
}

function lost() {
  tell("connection", false);
}

function tell(kind, detail = null) {
  live.dispatchEvent(new CustomEvent(kind, { detail }));
}
