// The admin view: connections, failed deliveries, bindings, and how quickly people answer.

import { get, post } from "./api.js";
import { fill, h } from "./dom.js";
import { barChart } from "./plot.js";
import { span, t } from "./words.js";

const REFRESH_MS = 10_000;

export function adminView() {
  const view = h("section", { class: "admin" });
  let shown = "";

  async function load() {
    const midnight = new Date(new Date().setHours(0, 0, 0, 0)).toISOString();
    const state = await get("/inbox/admin", { midnight }).catch(() => null);
    // Unchanged state is not redrawn, because redrawing takes the focus away.
    if (!state || JSON.stringify(state) === shown) return;
    shown = JSON.stringify(state);
    /** @param {"median_seconds" | "most_open"} name */
    const series = (name) => state.days.map((each) => ({ at: each.start, value: each[name] }));
    fill(view,
      h("h1", { class: "unseen" }, t("admin")),
      group("connections", state.connections.map(connection)),
      group("failures", state.failures.map(failure)),
      h("div", { class: "plots" },
        barChart(t("time-to-answer"), series("median_seconds"), span),
        barChart(t("most-open"), series("most_open"), String)),
      state.is_partial && h("p", { class: "faint" }, t("partial")),
      group("bindings", state.bindings.map(binding)));
  }

  /** @param {Overview["failures"][0]} failure */
  function failure({ ask, code, delivery, place, error, can_retry, is_retrying }) {
    const retry = () => post(`/inbox/asks/${ask}/retry`, { delivery }).then(load, load);
    const action = can_retry ? h("button", { onclick: retry }, t("retry")) : h("span", { class: "faint" }, t(is_retrying ? "retrying" : "closed"));
    return h("li", {}, h("span", { class: "code" }, `#${code}`), h("span", { class: "grow" }, h("strong", {}, place), h("br"), error), action);
  }

  view.addEventListener("shown", load);
  setInterval(() => view.hidden || load(), REFRESH_MS);
  return view;
}

/**
 * @param {string} title
 * @param {HTMLElement[]} items
 */
function group(title, items) {
  const body = items.length ? h("ul", { class: "rows" }, items) : h("p", { class: "faint" }, t("none"));
  return h("section", { class: "card", "data-group": title }, h("h2", {}, t(title)), body);
}

/** @param {Overview["connections"][0]} connection */
function connection({ name, receiving, error }) {
  const state = h("span", { class: receiving ? "state good" : "state bad" }, t(receiving ? "receiving" : "not-receiving"));
  return h("li", {}, h("span", { class: "grow" }, h("strong", {}, name), error && [h("br"), error]), state);
}

/** @param {Overview["bindings"][0]} binding */
function binding({ name, to, responders, quorum, escalates_to, agents }) {
  /** @type {(title: string, values: string[]) => Child} */
  const fact = (title, values) => [h("dt", {}, t(title)), h("dd", {}, values.length ? values.map((value) => h("span", { class: "chip" }, value)) : t("none"))];
  return h("li", {}, h("strong", { class: "name" }, name),
    h("dl", { class: "facts grow" },
      fact("posts-to", to),
      fact("responders", responders),
      quorum > 1 && fact("quorum", [`${quorum}`]),
      escalates_to.length > 0 && fact("escalates-to", escalates_to),
      fact("agents", agents)));
}
