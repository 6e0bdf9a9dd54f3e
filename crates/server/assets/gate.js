// What the page shows to someone who is not signed in, or no longer as the person whom the tab showed.

import { h } from "./view.js";
import { t } from "./words.js";

export const brand = () => h("span", { class: "brand" }, h("img", { src: "/assets/icon.svg", alt: "" }), "askbridge");

/** @param {Me | null} other Whom the browser is now signed in as. */
export function gate(other) {
  const onclick = () => {
    history.replaceState(null, "", "/");
    location.reload();
  };
  const steps = h("ul", {},
    h("li", {}, t("sign-in-by-chat"), " ", h("code", {}, "inbox")),
    h("li", {}, t("sign-in-by-terminal"), " ", h("code", {}, "askbridge login")));
  return h("main", { class: "gate card" }, brand(), h("h1", {}, t("sign-in")),
    other
      ? [h("p", {}, t("signed-in-as-other", { name: other.name })), h("button", { class: "primary", onclick }, t("continue-as", { name: other.name }))]
      : [h("p", {}, t("sign-in-help")), steps]);
}
