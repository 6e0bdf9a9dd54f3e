// The row of filters above a list.

import { h } from "./dom.js";
import { t } from "./words.js";

/**
 * @param {Record<string, string[][]>} choices For each filter, its values with their labels.
 * @param {(filter: Filter) => void} changed
 */
export function filterBar(choices, changed) {
  /** @param {[string, string[][]]} choice */
  const menu = ([name, values]) =>
    values.length > 1 &&
    h("select", { name, "aria-label": t(`all-${name}`) },
      h("option", { value: "" }, t(`all-${name}`)),
      values.map(([value, label]) => h("option", { value }, label ?? value)));
  const form = h("form", { class: "filters", role: "search" },
    h("input", { type: "search", name: "q", placeholder: t("search"), "aria-label": t("search") }),
    Object.entries(choices).map(menu));
  form.addEventListener("input", () => changed(/** @type {Filter} */ (Object.fromEntries(new FormData(form)))));
  form.addEventListener("submit", (event) => event.preventDefault());
  return form;
}

/** @param {Me} me */
export function ownerChoices(me) {
  return { agent: me.agents.map((name) => [name]), binding: me.bindings.map((name) => [name]) };
}
