// The list of open asks, oldest first. A card is built once, so typing in it is never disturbed.

import { openCard, outcome, settledLine, showTimeLeft } from "./card.js";
import { announce, h } from "./dom.js";
import { filterBar, ownerChoices } from "./filters.js";
import { asks, on } from "./live.js";
import { showVotes } from "./votes.js";
import { t } from "./words.js";

const STEADY_MS = 500;

/** @param {Me} me */
export function waitingView(me) {
  /** @type {Map<string, {look: string, element: HTMLElement}>} */
  const rows = new Map();
  const list = h("div", { class: "list" });
  const empty = h("div", { class: "empty", hidden: true });
  /** @type {Filter} */
  let filter = {};
  let movedAt = -Infinity;
  let byKeyboard = false;
  const isStill = () => performance.now() - movedAt > STEADY_MS;
  const page = { person: me.person, isSteady: () => byKeyboard || isStill() };

  /** @param {LiveEvents["change"]} change */
  function update({ id, ask }) {
    const old = rows.get(id);
    const look = `${ask?.status} ${ask?.can_answer}`;
    if (ask && old?.look === look) return showVotes(old.element, ask);
    const hadFocus = old?.element.contains(document.activeElement);
    const next = [...list.children].find((child) => (child.getAttribute("data-ask") ?? "") > id) ?? null;
    if (next) movedAt = performance.now();
    old?.element.remove();
    rows.delete(id);
    if (!ask) return;
    const element = ask.status === "pending" ? openCard(ask, page) : settledLine(ask);
    showVotes(element, ask);
    rows.set(id, { look, element });
    list.insertBefore(element, next);
    if (hadFocus) element.querySelector("summary")?.focus({ preventScroll: true });
    if (old && ask.status !== "pending") announce(`#${ask.code}: ${outcome(ask)}`);
  }

  function applyFilter() {
    for (const ask of asks.values()) rows.get(ask.id)?.element.toggleAttribute("hidden", !matches(ask, filter));
    const open = [...list.querySelectorAll("article")];
    empty.hidden = open.some((card) => !card.hidden);
    empty.classList.toggle("clear", open.length === 0);
    empty.textContent = t(open.length ? "no-match" : "nothing-waiting");
  }

  /**
   * Chooses an option by its key. Only Enter sends it, so that a slip of the finger answers nothing.
   * @param {KeyboardEvent} event
   */
  function chooseByKey(event) {
    byKeyboard = true;
    const target = /** @type {Element} */ (event.target);
    const isTyping = target.matches("textarea, select, input[type=text], input[type=search]");
    if (isTyping || view.hidden || event.ctrlKey || event.metaKey || event.altKey || event.key.length > 1) return;
    // A key that lands just after the oldest ask has gone was meant for that one.
    const card = target.closest(".card") ?? (isStill() ? list.querySelector(".card:not([hidden])") : null);
    const option = card?.querySelector(`[data-key="${CSS.escape(event.key.toUpperCase())}"]`);
    if (!(option instanceof HTMLElement)) return;
    event.preventDefault();
    option.focus({ focusVisible: true });
    if (option.matches("input")) option.click();
  }

  const bar = filterBar(ownerChoices(me), (chosen) => {
    filter = chosen;
    applyFilter();
  });
  const view = h("section", {}, h("h1", { class: "unseen" }, t("waiting")), bar, list, empty, h("p", { class: "faint keys" }, t("keys-help")));
  on("change", (change) => {
    update(change);
    applyFilter();
  });
  on("synced", applyFilter);
  document.addEventListener("keydown", chooseByKey);
  document.addEventListener("pointerdown", () => (byKeyboard = false));
  setInterval(() => /** @type {NodeListOf<HTMLTimeElement>} */ (list.querySelectorAll(".deadline")).forEach(showTimeLeft), 1000);
  return view;
}

/**
 * @param {Ask} ask
 * @param {Filter} filter
 */
function matches(ask, { q = "", agent = "", binding = "" }) {
  /** @param {string} text */
  const fold = (text) => text.normalize("NFKC").toLowerCase();
  const questions = ask.questions.flatMap(({ header, text, options }) => [header, text, ...options.map(({ label }) => label)]);
  const details = (ask.details ?? []).map(({ text }) => text).join("");
  /** @param {string} word */
  const mentions = (word) => fold([`#${ask.code}`, ask.agent, ask.source, details, ...questions].join(" ")).includes(word);
  return (!agent || ask.agent === agent) && (!binding || ask.binding === binding) && fold(q).split(/\s+/).filter(Boolean).every(mentions);
}
