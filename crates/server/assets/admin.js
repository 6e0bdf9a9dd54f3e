// The admin view: connections, failed deliveries, bindings, and how quickly people answer.

import { get, post } from "./api.js";
import { troubleOf } from "./opened.js";
import { barChart } from "./plot.js";
import { h, redraw } from "./view.js";
import { span, t } from "./words.js";

/** The figures need every stored ask to be read. */
const FIGURES_PATIENCE_MS = 300_000;

/** @type {Overview | null} */
let overview = null;
/** @type {Figures | null} */
let figures = null;
let [isLoading, isStale, figuresFailed] = [false, false, false];
/**
 * Why a retry was refused, by its delivery.
 * @type {Map<string, string>}
 */
const troubles = new Map();

export async function loadOverview() {
  isStale = true;
  while (isStale && !isLoading) {
    [isLoading, isStale] = [true, false];
    overview = await get("/inbox/admin").catch(() => overview);
    isLoading = false;
    redraw();
  }
}

export async function loadFigures() {
  // The page names each midnight, because a day is not always 24 hours long.
  const today = new Date();
  const midnight = (/** @type {number} */ day) => new Date(today.getFullYear(), today.getMonth(), today.getDate() - 6 + day).toISOString();
  figures = await get("/inbox/figures", { midnights: Array.from({ length: 8 }, (_, day) => midnight(day)).join(",") }, FIGURES_PATIENCE_MS).catch(() => null);
  figuresFailed = !figures;
  redraw();
}

export function adminView() {
  /** @param {"median_seconds" | "most_open"} name */
  const series = (name) => figures?.days.map((each) => ({ at: each.start, value: each[name] })) ?? [];
  return h("div", { key: "admin", class: "scroll", tabindex: 0, role: "group", "aria-label": t("admin") },
    overview && h("div", { class: "admin" },
      group("connections", overview.connections.map(connection)),
      group("failures", overview.failures.map(failure)),
      figures
        ? h("div", { class: "plots" }, barChart(t("time-to-answer"), series("median_seconds"), span), barChart(t("most-open"), series("most_open"), String))
        : h("p", { class: "empty" }, figuresFailed ? t("offline") : t("counting")),
      group("bindings", overview.bindings.map(binding)),
      figures && figures.closed_failures.length > 0 && group("closed-failures", figures.closed_failures.map(failure))));
}

/** @type {(title: string, items: Child[]) => Child} */
function group(title, items) {
  const body = items.length ? h("ul", { class: "entries" }, items) : h("p", { class: "faint" }, t("none"));
  return h("section", { key: title, class: "card", "data-group": title }, h("h2", {}, t(title)), body);
}

/** @param {Overview["connections"][0]} connection */
function connection({ name, receiving, error, sending, send_error }) {
  const sends = sending === null ? ["dim", t("sending-unknown")] : sending ? ["good", t("can-send")] : ["bad", t("cannot-send")];
  return h("li", { key: name },
    h("span", { class: "grow" }, h("strong", {}, name), [...new Set([error, send_error])].map((why) => why && h("span", { class: "why" }, why))),
    h("span", { class: "states" },
      h("span", { class: `state ${sends[0]}` }, sends[1]), " ",
      h("span", { class: receiving ? "state good" : "state bad" }, receiving ? t("receiving") : t("not-receiving"))));
}

/** @param {FailedDelivery} failure */
function failure({ ask, code, delivery, place, error, state }) {
  const key = `${ask} ${delivery}`;
  async function retry() {
    troubles.set(key, await post(`/inbox/asks/${ask}/retry`, { delivery }).then(() => "", troubleOf));
    await loadOverview();
  }
  return h("li", { key },
    h("a", { class: "code", href: `#/${state === "closed" ? "history" : "asks"}/${ask}` }, `#${code}`),
    h("span", { class: "grow" }, h("strong", {}, place), h("span", { class: "why" }, error),
      troubles.get(key) && h("span", { class: "why bad", role: "alert" }, troubles.get(key))),
    state === "failed" ? h("button", { onclick: retry }, t("retry")) : h("span", { class: "faint" }, t(`failure-${state}`)));
}

/** @param {Overview["bindings"][0]} binding */
function binding({ name, to, responders, quorum, escalates_to, agents }) {
  /** @type {(title: string, values: string[]) => Child} */
  const fact = (title, values) => [h("dt", {}, t(title)), h("dd", {}, values.length ? values.map((value) => h("span", { class: "chip" }, value)) : t("none"))];
  return h("li", { key: name }, h("strong", { class: "name" }, name),
    h("dl", { class: "facts grow" },
      fact("posts-to", to),
      fact("responders", responders),
      quorum > 1 && fact("quorum", [`${quorum}`]),
      escalates_to.length > 0 && fact("escalates-to", escalates_to),
      fact("agents", agents)));
}
