// An ask in a list. It can be opened, and has no control that answers.

import { unfinished } from "./opened.js";
import { outcome, timeLeft } from "./outcome.js";
import { addressOf, route } from "./route.js";
import { isOpen } from "./state.js";
import { h } from "./view.js";
import { briefly, moment, t } from "./words.js";

/**
 * Every row has the same three lines whatever becomes of its ask, so that the list does not move.
 * @type {(row: Row, before?: Child) => Child}
 */
export function listRow(row, before) {
  const when = row.resolved_at ? h("time", { class: "deadline", datetime: row.resolved_at, title: moment(row.resolved_at) }, briefly(row.resolved_at)) : timeLeft(row);
  return h("li", { key: row.id, "data-row": row.id, "data-status": row.status }, before,
    h("a", { href: addressOf(row.id), "aria-current": row.id === route().id && "true" },
      h("span", { class: "origin" }, h("span", { class: "code" }, `#${row.code}`), " ", h("bdi", { class: "grow" }, row.agent), " ", when),
      h("bdi", { class: "title" }, row.title),
      h("span", { class: "summary" }, summary(row))));
}

/** @param {Row} row */
function summary(row) {
  const sending = unfinished.get(row.id);
  if (sending?.isSending) return t("sending");
  if (sending?.trouble) return h("span", { class: "bad" }, sending.trouble);
  if (!isOpen(row)) return [h("span", { class: "outcome" }, outcome(row)), row.given && [" · ", h("bdi", {}, row.given)]];
  const tags = [
    row.kind === "permission" && t("permission"),
    row.is_held && t("event-held"),
    row.has_voted && t("event-voted"),
    row.comment_count > 0 && t("comment-count", { count: row.comment_count }),
  ];
  return [tags.map((tag) => tag && [h("span", { class: "tag" }, tag), " "]), h("bdi", {}, row.source ?? row.context ?? row.binding)];
}
