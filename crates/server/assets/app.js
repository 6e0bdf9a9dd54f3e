// The page: signing in and out, and moving between its views.

import { adminView } from "./admin.js";
import { get, post } from "./api.js";
import { drawAttention, notificationSwitch } from "./attention.js";
import { fill, h } from "./dom.js";
import { keepDrafts } from "./drafts.js";
import { historyView } from "./history.js";
import { follow, on } from "./live.js";
import { waitingView } from "./waiting.js";
import { learn, t } from "./words.js";

const brand = () => h("span", { class: "brand" }, h("img", { src: "/assets/icon.svg", alt: "" }), "askbridge");

async function start() {
  const { me, ...catalogue } = await get("/inbox/start");
  learn(catalogue);
  if (me) inbox(me);
  else welcome();
}

function welcome() {
  const steps = h("ul", {},
    h("li", {}, t("sign-in-by-chat"), " ", h("code", {}, "inbox")),
    h("li", {}, t("sign-in-by-terminal"), " ", h("code", {}, "askbridge login")));
  fill(document.body, h("main", { class: "gate card" }, brand(), h("h1", {}, t("sign-in")), h("p", {}, t("sign-in-help")), steps));
}

/** @param {Me} me */
function inbox(me) {
  /** @type {Record<string, HTMLElement>} */
  const views = { waiting: waitingView(me), history: historyView(me), ...(me.admin && { admin: adminView() }) };
  const counter = h("span", { class: "count" });
  const links = Object.keys(views).map((name) => h("a", { href: `#${name}` }, t(name), name === "waiting" && counter));
  const banner = h("p", { class: "banner", role: "status" });
  const signOut = async () => {
    await post("/inbox/sign-out");
    keepDrafts(() => false);
    location.reload();
  };
  fill(document.body,
    h("header", { class: "top" }, brand(), h("nav", {}, links),
      h("div", { class: "account" }, notificationSwitch(), h("bdi", { class: "faint who" }, me.name),
        h("button", { class: "quiet", onclick: signOut }, t("sign-out")))),
    h("main", {}, Object.values(views), banner));

  function route() {
    const wanted = Object.hasOwn(views, location.hash.slice(1)) ? location.hash.slice(1) : "waiting";
    Object.entries(views).forEach(([name, view], index) => {
      view.hidden = name !== wanted;
      links[index].ariaCurrent = name === wanted ? "page" : null;
    });
    views[wanted].dispatchEvent(new Event("shown"));
  }

  on("connection", (isUp) => {
    const text = isUp ? "" : t("offline");
    if (banner.textContent !== text) banner.textContent = text;
  });
  window.addEventListener("signed-out", () => location.reload());
  window.addEventListener("hashchange", route);
  drawAttention(counter);
  route();
  follow();
}

start().catch(() => setTimeout(() => location.reload(), 3000));
