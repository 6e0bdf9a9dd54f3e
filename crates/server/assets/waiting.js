// The list of open asks, oldest first. A card is built once, so typing in it is never disturbed.

import { openCard, outcome, settledLine, showTimeLeft } from "./card.js";
import { announce, h } from "./dom.js";
import { filterBar, ownerChoices } from "./filters.js";
import { asks, live } from "./live.js";
import { t } from "./words.js";

const STEADY_MS = 500;

export function waitingView(me) {
  const rows = new Map();
  const list = h("div", { class: "list" });
  const empty = h("div", { class: "empty", hidden: true });
  let filter = {};
  let movedAt = -Infinity;
  let byKeyboard = false;
  const page = { person: me.person, isSteady: () => byKeyboard || performance.now() - movedAt > STEADY_MS };

  function update(ask) {
    const old = rows.get(ask.id);
    const look = `${ask.status} ${ask.can_answer}`;
    if (old?.look === look) return;
    const hadFocus = old?.element.contains(document.activeElement);
    const next = [...list.children].find((child) => child.dataset.ask > ask.id) ?? null;
    if (next) movedAt = performance.now();
    old?.element.remove();
    rows.delete(ask.id);
    if (ask.status === "gone") return;
    const element = ask.status === "pending" ? openCard(ask, page) : settledLine(ask);
    rows.set(ask.id, { look, element });
    list.insertBefore(element, next);
    if (hadFocus) element.querySelector("summary")?.focus({ preventScroll: true });
    if (old && ask.status !== "pending") announce(`#${ask.code}: ${outcome(ask)}`);
  }

  function applyFilter() {
    for (const [id, { element }] of rows) element.hidden = !matches(asks.get(id), filter);
    const open = [...list.querySelectorAll(".card")];
    empty.hidden = open.some((card) => !card.hidden);
    empty.textContent = t(open.length ? "no-match" : "nothing-waiting");
  }

  /** A key only chooses. Enter sends, so that a slip of the finger answers nothing. */
  function chooseByKey(event) {
    byKeyboard = true;
    const isTyping = event.target.matches("textarea, select, input[type=text], input[type=search]");
    if (isTyping || view.hidden || event.ctrlKey || event.metaKey || event.altKey || event.key.length > 1) return;
    const card = event.target.closest(".card") ?? list.querySelector(".card:not([hidden])");
    const options = [...(card?.querySelectorAll("[data-key]") ?? [])];
    const option = options.find((each) => each.dataset.key === event.key.toUpperCase());
    if (!option) return;
    event.preventDefault();
    option.focus({ focusVisible: true });
    if (option.matches("input")) option.click();
  }

  const bar = filterBar(ownerChoices(me), (chosen) => {
    filter = chosen;
    applyFilter();
  });
  const view = h("section", {}, h("h1", { class: "unseen" }, t("waiting")), bar, list, empty, h("p", { class: "faint keys" }, t("keys-help")));
  live.addEventListener("change", (/** @type {CustomEvent} */ event) => {
    update(event.detail.ask);
    applyFilter();
  });
  live.addEventListener("synced", applyFilter);
  document.addEventListener("keydown", chooseByKey);
  document.addEventListener("pointerdown", () => (byKeyboard = false));
  setInterval(() => list.querySelectorAll(".deadline").forEach(showTimeLeft), 1000);
  return view;
}

function matches(ask, { q = "", agent = "", binding = "" }) {
  const fold = (text) => text.normalize("NFKC").toLowerCase();
  const questions = ask.questions.flatMap(({ header, text, options }) => [header, text, ...options.map(({ label }) => label)]);
  const details = (ask.details ?? []).map(({ text }) => text).join("");
  const mentions = (word) => fold([`#${ask.code}`, ask.agent, ask.source, details, ...questions].join(" ")).includes(word);
  return (!agent || ask.agent === agent) && (!binding || ask.binding === binding) && fold(q).split(/\s+/).filter(Boolean).every(mentions);
}
