// Answering or dismissing many asks together. Each is sent by itself, so each gets its own outcome and receipt.

import { excess } from "./answers.js";
import { post } from "./api.js";
import { loadDraft, typedIn } from "./drafts.js";
import { Opened, troubleOf, unfinished } from "./opened.js";
import { outcome } from "./outcome.js";
import { paneHead } from "./pane.js";
import { go, route } from "./route.js";
import { isOpen, isWaiting, rows, state } from "./state.js";
import { h, redraw } from "./view.js";
import { t } from "./words.js";

/** A browser has six connections to the bridge, and the stream and the page need some. */
const AT_ONCE = 3;

/** @typedef {{row: Row, isSending: boolean, sent: string, trouble: string}} Item */

/** @type {Set<string> | null} */
let selection = null;
/**
 * The asks under review. The list is fixed when the review opens, so nothing joins it unseen.
 * @type {{serial: number, items: Item[], reason: string, isDismissing: boolean, trouble: string}}
 */
let review = { serial: 0, items: [], reason: "", isDismissing: false, trouble: "" };

/**
 * The bridge gives no options here to a permission or a vote. An ask with unsent words is left out, because they would be lost.
 * @param {Row} row
 */
const isEligible = (row) => isWaiting(row) && row.bulk_options.length > 0 && typedIn(loadDraft(row.id)).length === 0;

const selectedRows = () => [...(selection ?? [])].flatMap((id) => rows.get(id) ?? []).filter(isEligible);

/** @param {Row[]} all */
function commonOptions([first, ...rest]) {
  return first?.bulk_options.filter(({ value }) => rest.every((row) => row.bulk_options.some((option) => option.value === value))) ?? [];
}

export function selectionSwitch() {
  return h("button", { class: "select", "aria-pressed": `${selection !== null}`, onclick: () => (selection = selection ? null : new Set()) }, t("select"));
}

/** @param {Row} row */
export function selectionBox(row) {
  const onchange = () => selection?.delete(row.id) || selection?.add(row.id);
  const attributes = selection && { type: "checkbox", disabled: !isEligible(row), checked: selection.has(row.id) && isEligible(row) };
  return attributes && h("label", { class: "tick" }, h("input", { ...attributes, "aria-label": `${t("select")} #${row.code}`, onchange }));
}

/** @param {Row[]} listed */
export function selectionBar(listed) {
  if (!selection) return null;
  const chosen = selectedRows();
  function selectAlike() {
    const eligible = listed.filter(isEligible);
    let common = commonOptions(chosen.length ? chosen : eligible.slice(0, 1));
    for (const row of eligible) {
      const left = common.filter(({ value }) => row.bulk_options.some((option) => option.value === value));
      if (left.length === 0) continue;
      common = left;
      selection?.add(row.id);
    }
  }
  function open() {
    const items = chosen.map((row) => ({ row, isSending: false, sent: "", trouble: "" }));
    review = { serial: review.serial + 1, items, reason: "", isDismissing: false, trouble: "" };
    go("#/many");
  }
  return h("footer", {},
    h("button", { class: "quiet", onclick: selectAlike }, t("select-alike")),
    h("button", { class: "primary", disabled: chosen.length === 0, onclick: open }, t("review-many", { count: chosen.length })));
}

/** Takes the asks that the person may no longer read out of the review. */
export function dropUnlisted() {
  review.items = review.items.filter(({ row }) => rows.has(row.id));
}

export function missedInReview() {
  review.trouble = t("missed");
}

export function bulkPane() {
  const { items } = review;
  const isBusy = items.some((item) => item.isSending);
  const left = items.filter(({ row, sent }) => !sent && rows.has(row.id) && isEligible(latest(row)));
  const attributes = { "data-aimed": true, "aria-disabled": `${isBusy || left.length === 0}` };
  const options = commonOptions(items.map(({ row }) => row));
  const option = (/** @type {Row["bulk_options"][0]} */ { value, label }) =>
    h("button", { key: value, class: "option", ...attributes, onclick: () => sendAll(left, "answer", { answers: [{ selected: [value] }] }, label) }, h("bdi", { class: "label" }, label));
  const dismiss = () => {
    const why = excess(review.reason, state.limits.note);
    if (why) review.trouble = t("not-sent", { why });
    else sendAll(left, "dismiss", { reason: review.reason }, t("event-dismissed"));
  };
  const oninput = (/** @type {Event} */ { target }) => (review.reason = /** @type {HTMLTextAreaElement} */ (target).value);
  const [sent, failed] = [items.filter((item) => item.sent).length, items.filter((item) => item.trouble).length];
  return h("section", { key: "many", class: "pane", "aria-labelledby": "pane-title" },
    paneHead(t("many-title", { count: items.length })),
    h("div", { key: review.serial, class: "scroll", tabindex: 0, role: "group", "aria-labelledby": "pane-title" },
      items.length > 0 && h("div", { class: "content" },
        h("ul", { class: "reviewed" }, items.map(reviewed)),
        h("p", { class: "question" }, options.length ? t("answer-all") : t("nothing-in-common")),
        h("div", { class: "options" }, options.map(option)),
        h("div", { class: "toggles" }, h("button", { class: "quiet", "aria-expanded": `${review.isDismissing}`, onclick: () => (review.isDismissing = !review.isDismissing) }, t("dismiss"))),
        review.isDismissing && h("div", { class: "dismissal" },
          h("div", { class: "field" }, h("label", {}, h("span", { class: "caption" }, t("dismiss-reason")), h("textarea", { rows: 1, dir: "auto", readonly: isBusy, value: review.reason, oninput }))),
          h("button", { class: "danger", ...attributes, onclick: dismiss }, t("dismiss-all"))))),
    h("footer", {},
      h("div", { class: "status" }, h("div", { role: "status" },
        review.trouble && h("p", { class: "bad" }, review.trouble),
        isBusy ? h("p", { class: "dim" }, t("sending")) : sent + failed > 0 && h("p", { class: failed ? "bad" : "good" }, t("sent-many", { sent, count: items.length })),
        items.map(({ row, trouble }) => trouble && h("p", { class: "bad" }, `#${row.code} `, trouble)))),
      h("button", { class: "next", onclick: () => go("#/") }, t("to-list"))));
}

/** @param {Row} row */
const latest = (row) => rows.get(row.id) ?? row;

/** @param {Item} item */
function reviewed({ row, isSending, sent, trouble }) {
  const isListed = rows.has(row.id);
  const ended = !isListed ? t("no-longer-waiting") : !isOpen(latest(row)) && outcome(latest(row));
  const standing = (isSending && t("sending")) || (sent && t("sent-as", { label: sent })) || trouble || ended || row.source || row.binding;
  return h("li", { key: row.id, "data-row": row.id },
    h("span", { class: "origin" }, h("a", { class: "code", href: `#/asks/${row.id}` }, `#${row.code}`), " ", h("bdi", {}, row.agent)),
    h("bdi", { class: "title" }, row.title),
    h("bdi", { class: `summary ${sent ? "good" : trouble ? "bad" : ""}` }, standing));
}

/** @type {(items: Item[], verb: string, body: object, label: string) => Promise<void>} */
async function sendAll(items, verb, body, label) {
  [selection, review.trouble] = [null, ""];
  const all = review.items;
  for (const item of all.filter((item) => !item.sent && !items.includes(item))) item.trouble = t("not-sent", { why: t("changed-since") });
  const queue = items.map((item) => Object.assign(item, { isSending: true, trouble: "" }));
  const work = async () => {
    for (let item = queue.shift(); item; item = queue.shift()) {
      const result = await post(`/v1/asks/${item.row.id}/${verb}`, body).then(() => ({ sent: label }), (error) => ({ trouble: troubleOf(error) }));
      Object.assign(item, result, { isSending: false });
      redraw();
    }
  };
  await Promise.all(Array.from({ length: AT_ONCE }, work));
  if (route().isBulk && review.items === all) return;
  // The person has gone on, so the refusals follow them.
  for (const { row, trouble } of all.filter((item) => item.trouble)) {
    unfinished.set(row.id, Object.assign(unfinished.get(row.id) ?? new Opened(row.id, row.code), { trouble }));
  }
  redraw();
}
