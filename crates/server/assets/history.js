// Settled asks, newest first, searched by the bridge.

import { get } from "./api.js";
import { settledLine } from "./card.js";
import { h } from "./dom.js";
import { filterBar, ownerChoices } from "./filters.js";
import { t } from "./words.js";

const STATUSES = ["answered", "defaulted", "expired", "dismissed", "cancelled", "superseded", "undeliverable"];
const TYPING_MS = 200;

/** @param {Me} me */
export function historyView(me) {
  const list = h("div", { class: "list" });
  const empty = h("div", { class: "empty", hidden: true });
  const more = h("button", { hidden: true, onclick: () => load(cursor) }, t("older"));
  /** @type {Filter} */
  let filter = {};
  let cursor = "";
  let latest = 0;
  let timer = 0;

  /** @param {string} from */
  async function load(from) {
    const mine = ++latest;
    const page = await get("/inbox/asks", { ...filter, cursor: from }).catch(() => null);
    if (mine !== latest) return;
    if (!from) list.replaceChildren();
    list.append(...(page?.asks ?? []).map(settledLine));
    cursor = page ? (page.next_cursor ?? "") : from;
    more.hidden = !cursor;
    empty.hidden = Boolean(page) && (list.children.length > 0 || Boolean(cursor));
    empty.textContent = t(page ? "no-match" : "offline");
  }

  const status = STATUSES.map((name) => [name, t(`event-${name}`)]);
  const bar = filterBar({ ...ownerChoices(me), status }, (chosen) => {
    filter = chosen;
    clearTimeout(timer);
    timer = setTimeout(load, TYPING_MS, "");
  });
  const view = h("section", {}, h("h1", { class: "unseen" }, t("history")), bar, list, empty, h("p", { class: "centre" }, more));
  view.addEventListener("shown", () => load(""));
  return view;
}
