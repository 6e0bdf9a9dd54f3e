// One event stream for all of a person's tabs, because a browser allows only six connections to a site.
//
// The tab that claimed the stream last holds it, and passes on what it hears. Any tab claims it when it has heard
// nothing for too long, which covers a dead connection as well as a holder that has been frozen. Web Locks would do
// neither, and are missing over plain HTTP.

import { openEvents } from "./api.js";

/** The bridge sends something every 5 s. */
const SILENCE_MS = 12_000;
const RECONNECT_MS = 1500;
/** Tabs wait for a random part of this before they claim the stream, so that they seldom do so together. */
const SPREAD_MS = 600;

/** @typedef {{claim: number} | {resigned: true} | {update: Update | null}} Message */

/**
 * Returns a function that stops following.
 * @param {string} person
 * @param {(update: Update | null) => void} heard Gets null when the connection is lost.
 */
export function follow(person, heard) {
  const tabs = new BroadcastChannel(`askbridge:${person}`);
  const tell = (/** @type {Message} */ message) => tabs.postMessage(message);
  const listening = new AbortController();
  /** @type {EventSource | null} */
  let events = null;
  let [newestClaim, timer] = [0, 0];

  /** @param {number} delay */
  function claimAfter(delay) {
    clearTimeout(timer);
    timer = setTimeout(claim, delay + Math.random() * SPREAD_MS);
  }

  function release() {
    events?.close();
    events = null;
  }

  function claim() {
    if (events) pass(null);
    release();
    newestClaim = Math.max(newestClaim + 1, Date.now()) + Math.random();
    tell({ claim: newestClaim });
    claimAfter(SILENCE_MS);
    events = openEvents();
    events.addEventListener("message", ({ data }) => {
      claimAfter(SILENCE_MS);
      pass(JSON.parse(data));
    });
    events.addEventListener("error", () => {
      release();
      claimAfter(RECONNECT_MS);
      pass(null);
    });
  }

  /** @param {Update | null} update */
  function pass(update) {
    tell({ update });
    heard(update);
  }

  function resign() {
    if (events) tell({ resigned: true });
    release();
  }

  tabs.addEventListener("message", (/** @type {MessageEvent<Message>} */ { data }) => {
    if ("claim" in data) {
      if (data.claim < newestClaim) return;
      newestClaim = data.claim;
      release();
    }
    if (events) return;
    claimAfter("resigned" in data ? 0 : SILENCE_MS);
    if ("update" in data) heard(data.update);
  });
  const options = { signal: listening.signal };
  window.addEventListener("pagehide", resign, options);
  window.addEventListener("pageshow", (event) => event.persisted && claim(), options);
  window.addEventListener("online", () => claimAfter(0), options);
  claim();
  return () => {
    resign();
    clearTimeout(timer);
    listening.abort();
    tabs.close();
  };
}
