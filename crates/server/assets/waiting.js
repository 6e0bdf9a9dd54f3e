// The list of open asks, nearest deadline first.

import { selectionBar, selectionBox, selectionSwitch } from "./bulk.js";
import { listRow } from "./row.js";
import { Search } from "./search.js";
import { isOpen, isWaiting, rows, state } from "./state.js";
import { h } from "./view.js";
import { t } from "./words.js";

const PAGE = 100;
const GROUPING = "askbridge:grouping";

export const search = new Search({ status: "pending" }, Infinity);
let grouping = localStorage.getItem(GROUPING) ?? "";
let shown = PAGE;

export const isSearching = () => Boolean(search.filter.q?.trim());

/** @param {Row} row */
const sectionOf = (row) => (row.kind === "follow_up" ? 1 : row.can_answer ? 0 : 2);
/** @param {Row} row */
const deadlineOf = (row) => (row.expires_at ? Date.parse(row.expires_at) : Number.MAX_SAFE_INTEGER);

/** @param {Row} row */
function groupOf(row) {
  const own = { agent: row.agent, context: row.context ?? t("no-context") }[grouping] ?? "";
  return [own, t("follow-ups"), t("to-read")][sectionOf(row)];
}

/** The rows in their groups, each of which stands where its most urgent ask would. */
function groups() {
  const found = isSearching() && new Set(search.found.map(({ id }) => id));
  const wanted = [...rows.values()].filter((row) => !found || found.has(row.id));
  wanted.sort((a, b) => sectionOf(a) - sectionOf(b) || deadlineOf(a) - deadlineOf(b) || (a.id < b.id ? -1 : 1));
  /** @type {Map<string, Row[]>} */
  const grouped = new Map();
  for (const row of wanted) {
    const key = `${sectionOf(row)} ${groupOf(row)}`;
    grouped.set(key, grouped.get(key) ?? []).get(key)?.push(row);
  }
  return [...grouped];
}

/**
 * The waiting ask after or before this one. After the last comes the first.
 * @type {(id: string | null, direction: 1 | -1) => string | null}
 */
export function waitingNeighbour(id, direction) {
  const order = groups().flatMap(([, members]) => members);
  if (direction < 0) order.reverse();
  const at = order.findIndex((row) => row.id === id);
  return [...order.slice(at + 1), ...order.slice(0, Math.max(at, 0))].find(isWaiting)?.id ?? null;
}

export function waitingList() {
  const all = groups();
  const listed = all.flatMap(([, members]) => members);
  const visible = new Set(listed.slice(0, shown));
  const group = (/** @type {[string, Row[]]} */ [key, members]) => visible.has(members[0]) && [
    groupOf(members[0]) && h("h2", { key, class: "group" }, h("bdi", {}, groupOf(members[0])), " ", h("span", { class: "faint" }, members.filter(isOpen).length)),
    h("ul", { key, class: "rows" }, members.filter((row) => visible.has(row)).map((row) => listRow(row, selectionBox(row)))),
  ];
  return h("section", { key: "waiting", class: "list", "aria-label": t("waiting") },
    h("div", { class: "filters", role: "search" }, search.box(), groupingMenu(), selectionSwitch()),
    h("div", { class: "scroll" },
      all.map(group),
      listed.length === 0 && emptyList(),
      listed.length > shown && h("p", { class: "centre" }, h("button", { onclick: () => (shown += PAGE) }, t("show-more")))),
    selectionBar(listed));
}

function emptyList() {
  if (!state.isLoaded) return h("p", { class: "empty" }, t("loading"));
  return isSearching() ? h("p", { class: "empty" }, search.emptyText) : h("p", { class: "empty clear" }, t("nothing-waiting"));
}

function groupingMenu() {
  const oninput = (/** @type {Event} */ { target }) => {
    grouping = /** @type {HTMLSelectElement} */ (target).value;
    localStorage.setItem(GROUPING, grouping);
  };
  return h("select", { "aria-label": t("grouping"), value: grouping, oninput },
    ["", "agent", "context"].map((value) => h("option", { value }, t(`by-${value || "deadline"}`))));
}
