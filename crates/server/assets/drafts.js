// What a person has entered and not sent. It is kept in the browser, so it survives a reload and all tabs show it.

import { state } from "./state.js";

const PREFIX = "askbridge:drafts:";
const KEEP_MS = 7 * 24 * 3600 * 1000;

/** @param {string} id */
export const draftKey = (id) => `${PREFIX}${state.me.person}:${id}`;

/**
 * Storage can be full or forbidden, and the form must work without it.
 * @template T
 * @param {() => T} action
 */
function attempt(action) {
  try {
    return action();
  } catch {
    return null;
  }
}

/** @type {(key: string) => {draft: Draft, at: number} | null} */
const read = (key) => attempt(() => JSON.parse(localStorage.getItem(key) ?? "null"));

/**
 * @param {string} id
 * @returns {Draft}
 */
export function loadDraft(id) {
  return read(draftKey(id))?.draft ?? { step: 0, answers: null, comment: { text: "", files: [] }, reason: "" };
}

/** @type {(id: string, draft: Draft) => void} */
export function saveDraft(id, draft) {
  const isEmpty = !draft.answers && typedIn(draft).length === 0 && draft.comment.files.length === 0;
  attempt(() => (isEmpty ? localStorage.removeItem(draftKey(id)) : localStorage.setItem(draftKey(id), JSON.stringify({ draft, at: Date.now() }))));
}

/**
 * Every text that the person has typed into a draft.
 * @param {Draft} draft
 */
export function typedIn({ answers, comment, reason }) {
  return [...(answers ?? []).flatMap(({ text, notes }) => [text, notes]), reason, comment.text].filter((text) => text.trim());
}

/** Forgets the drafts that are older than `age` milliseconds. */
export function forgetDrafts(age = KEEP_MS) {
  for (const key of attempt(() => Object.keys(localStorage)) ?? []) {
    if (key.startsWith("askbridge:draft") && Date.now() - (read(key)?.at ?? 0) >= age) localStorage.removeItem(key);
  }
}
