// The asks that wait on this person, kept up to date through events, lost connections and sleep.

import { get, now, openEvents, Problem } from "./api.js";
import { keepDrafts } from "./drafts.js";

const RESYNC_MS = 30_000;
const LOOK_MS = 3000;
const RECONNECT_MS = 2000;

const live = new EventTarget();

/**
 * Open asks, and those that settled while the page was open.
 * @type {Map<string, Ask>}
 */
export const asks = new Map();

let hasSynced = false;

export const openAsks = () => [...asks.values()].filter((ask) => ask.status === "pending");

/**
 * @template {keyof LiveEvents} Kind
 * @param {Kind} kind
 * @param {(detail: LiveEvents[Kind]) => void} listener
 */
export function on(kind, listener) {
  live.addEventListener(kind, (event) => listener(/** @type {CustomEvent} */ (event).detail));
}

export function follow() {
  connect();
  // A connection can die without an error, so the page also polls.
  setInterval(resync, RESYNC_MS);
  setInterval(checkDeadlines, LOOK_MS);
  setInterval(checkVotes, LOOK_MS);
  window.addEventListener("online", resync);
  document.addEventListener("visibilitychange", () => document.hidden || resync());
}

/** @param {string} id */
export async function refresh(id) {
  try {
    accept(await get(`/inbox/asks/${id}`));
  } catch (error) {
    if (!(error instanceof Problem) || error.status !== 404) throw error;
    asks.delete(id);
    tell("change", { id });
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
      cursor = page.next_cursor ?? "";
    } while (cursor);
    // These asks are fetched, because only the bridge knows how they ended.
    await Promise.all([...missing].map(refresh));
    keepDrafts((id) => asks.get(id)?.status === "pending");
    hasSynced = true;
    tell("synced", null);
    tell("connection", true);
  } catch {
    lost();
  }
}

function checkDeadlines() {
  /** @param {Ask} ask */
  const isOverdue = (ask) => ask.expires_at && Date.parse(ask.expires_at) < now();
  for (const ask of openAsks().filter(isOverdue)) refresh(ask.id).catch(lost);
}

/** Polls the asks that need a quorum, because a vote raises no event. */
function checkVotes() {
  if (!document.hidden && openAsks().some((ask) => ask.quorum > 1)) resync();
}

/** @param {Ask} ask */
function accept(ask) {
  const known = asks.get(ask.id);
  // Replies can overtake each other, and an outcome is never undone.
  if (known && known.status !== "pending" && ask.status === "pending") return;
  asks.set(ask.id, ask);
  tell("change", { id: ask.id, ask, isNew: !known && hasSynced && ask.status === "pending" });
}

function lost() {
  tell("connection", false);
}

/**
 * @template {keyof LiveEvents} Kind
 * @param {Kind} kind
 * @param {LiveEvents[Kind]} detail
 */
function tell(kind, detail) {
  live.dispatchEvent(new CustomEvent(kind, { detail }));
}
