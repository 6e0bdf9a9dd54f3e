// The words for where an ask stands.

import { now } from "./api.js";
import { h } from "./view.js";
import { moment, span, t } from "./words.js";

const URGENT_SECONDS = 120;

/** @param {string} time */
export const secondsUntil = (time) => (Date.parse(time) - now()) / 1000;

/** @param {Row} row */
export function timeLeft({ expires_at }) {
  if (!expires_at) return h("span", { class: "deadline" }, t("no-deadline"));
  const left = secondsUntil(expires_at);
  return h("time", { class: "deadline", datetime: expires_at, title: moment(expires_at), "data-urgent": left < URGENT_SECONDS },
    left > 0 ? t("time-left", { time: span(left) }) : t("deadline-passed"));
}

/**
 * Says how an ask ended, and for a whole ask also where.
 * @param {Row | Ask} ask
 */
export function outcome(ask) {
  const name = ask.settled_by.join(", ");
  if (ask.status === "cancelled" && name) return t("outcome-cancelled-by", { name });
  if (ask.status !== "answered" || !("via" in ask)) return t(`outcome-${ask.status}`, { name });
  if (ask.answered_on) return t("outcome-on", { name, place: ask.answered_on });
  return ask.via && ["inbox", "api", "local"].includes(ask.via) ? t(`outcome-via-${ask.via}`, { name }) : t("outcome-answered", { name });
}
