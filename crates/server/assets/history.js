// The list of asks that have ended, newest first.

import { listRow } from "./row.js";
import { Search } from "./search.js";
import { state } from "./state.js";
import { h } from "./view.js";
import { t } from "./words.js";

const STATUSES = ["answered", "defaulted", "expired", "dismissed", "cancelled", "superseded", "undeliverable"];
const PAGE = 100;

export const search = new Search({}, PAGE);

/** @type {(id: string | null, direction: 1 | -1) => string | null} */
export function historyNeighbour(id, direction) {
  return search.found[search.found.findIndex((row) => row.id === id) + direction]?.id ?? null;
}

export function historyList() {
  const older = () => {
    search.wanted = search.found.length + PAGE;
    search.run();
  };
  return h("section", { key: "history", class: "list", "aria-label": t("history") },
    h("div", { class: "filters", role: "search" }, search.box(),
      search.menu("status", STATUSES.map((name) => [name, t(`event-${name}`)])),
      search.menu("agent", state.me.agents.map((name) => [name])),
      search.menu("binding", state.me.bindings.map((name) => [name]))),
    h("div", { class: "scroll", "aria-busy": `${search.isRunning}` },
      search.found.length > 0 ? h("ul", { class: "rows" }, search.found.map((row) => listRow(row))) : h("p", { class: "empty" }, search.emptyText),
      search.hasMore && h("p", { class: "centre" }, h("button", { disabled: search.isRunning, onclick: older }, t("older")))));
}
