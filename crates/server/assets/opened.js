// The one ask that the person has opened: loading it, and sending what they do with it.

import { get, post, Problem } from "./api.js";
import { draftKey, loadDraft, saveDraft, typedIn } from "./drafts.js";
import { isOpen } from "./state.js";
import { redraw } from "./view.js";
import { t, tOr } from "./words.js";

/**
 * The asks for which something is being sent or uploaded, or was refused, by their ids. The person may have gone on to
 * another, and gets the same object when they come back.
 * @type {Map<string, Opened>}
 */
export const unfinished = new Map();

let openings = 0;

export class Opened {
  /** @type {Ask | null} */
  ask = null;
  /** Whether the ask does not exist, or may no longer be read. */
  isGone = false;
  /** Once the form is shown it stays, so that nothing moves and no typing is cut short when the ask ends. */
  hasForm = false;
  isSending = false;
  uploads = 0;
  /** Why the last thing that the person did had no effect. */
  trouble = "";
  /** What was last sent with success. */
  done = "";
  /**
   * The answers as they were sent, which an undo brings back.
   * @type {Answer[] | null}
   */
  sent = null;
  /** The parts of the form that the person has unfolded. */
  unfolded = new Set();
  /** How often another tab has changed the draft. */
  edition = 0;
  /** It tells one opening from another, so that no control of the last ask is ever kept for this one. */
  serial = 0;
  #loads = 0;

  /** @param {string} id The ask's id, or its code. */
  constructor(id, code = "") {
    this.id = id;
    this.code = code;
    this.draft = loadDraft(id);
  }

  get isBusy() {
    return this.isSending || this.uploads > 0;
  }

  /** Whether the person can answer now. */
  get isLive() {
    const { ask } = this;
    return Boolean(ask && isOpen(ask) && ask.can_answer && !ask.held && !this.isSending);
  }

  /** Shows the ask afresh. Another tab may have changed its draft meanwhile. */
  reopen() {
    [this.serial, this.draft] = [++openings, loadDraft(this.id)];
    this.load();
  }

  async load() {
    const mine = ++this.#loads;
    const ask = await get(`/inbox/asks/${this.id}`).catch((error) => (error instanceof Problem && error.status === 404 ? null : undefined));
    // Replies can overtake each other. After a lost one, the stream's return loads the ask again.
    if (mine !== this.#loads || ask === undefined) return;
    if (ask && ask.id !== this.id) {
      history.replaceState(null, "", location.hash.replace(`/${this.id}`, `/${ask.id}`));
      [this.id, this.draft] = [ask.id, loadDraft(ask.id)];
    }
    [this.ask, this.isGone] = [ask, !ask];
    this.code = ask?.code ?? this.code;
    if (ask) this.hasForm ||= (isOpen(ask) && ask.can_answer) || typedIn(this.draft).length > 0;
    redraw();
  }

  /** Call this after changing the draft. */
  edited() {
    this.trouble = this.done = "";
    saveDraft(this.id, this.draft);
  }

  /** @param {StorageEvent} event */
  followOtherTab({ key }) {
    if (key !== draftKey(this.id)) return;
    this.draft = loadDraft(this.id);
    this.edition++;
    redraw();
  }

  /**
   * Sends something to the ask's route of this name. `taken` then removes from the draft what was sent.
   * @param {"answer" | "dismiss" | "comments" | "undo" | "assign"} verb
   * @param {object} body
   * @param {() => void} taken
   * @param {Record<string, string>} headers
   */
  async send(verb, body, taken, headers = {}) {
    if (this.isSending) return;
    if (this.uploads > 0) return void (this.trouble = t("not-sent", { why: t("still-uploading") }));
    [this.isSending, this.trouble, this.done] = [true, "", ""];
    unfinished.set(this.id, this);
    redraw();
    const trouble = await post(`/v1/asks/${this.id}/${verb}`, body, headers).then(() => "", troubleOf);
    await this.load();
    this.isSending = false;
    if (trouble) {
      this.trouble = trouble;
    } else {
      taken();
      this.edited();
      this.done = verb;
      unfinished.delete(this.id);
    }
    redraw();
  }
}

/**
 * Says, in the page's language, why a request had no effect or may have had none.
 * @param {unknown} error
 */
export function troubleOf(error) {
  // A proxy's error page says nothing of what the bridge did.
  if (!(error instanceof Problem) || error.status >= 500) return t("unsure");
  const isLapsedFile = error.pointers.some((pointer) => pointer.includes("/attachments"));
  const why = isLapsedFile ? t("file-lapsed") : tOr(`reason-${error.message}`, t("reason-other", { code: error.message }));
  return t("not-sent", { why });
}
