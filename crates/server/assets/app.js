// The page: following the bridge, and moving between the views. Only the person changes which ask is opened.

import { adminView, loadFigures, loadOverview } from "./admin.js";
import { guardAim } from "./aim.js";
import { get, KEY, post, renewSignIn } from "./api.js";
import { announce, notificationSwitch, showCount, speaker } from "./attention.js";
import { bulkPane, dropUnlisted, missedInReview } from "./bulk.js";
import { forgetDrafts } from "./drafts.js";
import { forgetFiles, pictureViewer } from "./files.js";
import { brand, gate } from "./gate.js";
import { historyList, historyNeighbour, search as historySearch } from "./history.js";
import { listenToKeys } from "./keys.js";
import { Opened, unfinished } from "./opened.js";
import { askPane } from "./pane.js";
import { addressOf, go, route } from "./route.js";
import { accept, changesRights, forgetEnded, isOpen, state, waitingRows } from "./state.js";
import { follow } from "./stream.js";
import { focusOn, h, mount, redraw, redrawNow } from "./view.js";
import { isSearching, search as waitingSearch, waitingList, waitingNeighbour } from "./waiting.js";
import { learn, t } from "./words.js";

/** @type {Opened | null} */
let opened = null;
let shownView = "";
let isSignedIn = true;
let stopFollowing = () => {};

async function start() {
  const { me, limits, ...catalogue } = await get("/inbox/start");
  learn(catalogue);
  if (!me) return mount(() => gate(null));
  Object.assign(state, { me, limits });
  forgetDrafts();
  guardAim(() => {
    if (opened) opened.trouble = t("missed");
    else missedInReview();
    redraw();
  });
  listenToKeys(() => opened, (direction) => {
    const id = route().view !== "admin" && neighbour(direction);
    if (isSignedIn && (id || (opened && direction > 0))) go(addressOf(id || null));
  });
  window.addEventListener("popstate", navigate);
  window.addEventListener("unauthorized", checkSignIn);
  window.addEventListener("storage", (event) => {
    if (event.key === KEY) checkSignIn();
    for (const each of new Set([opened, ...unfinished.values()])) each?.followOtherTab(event);
  });
  setInterval(tick, 1000);
  mount(page);
  navigate();
  stopFollowing = follow(me.person, hear);
}

/** @param {1 | -1} direction */
function neighbour(direction) {
  return (route().view === "history" ? historyNeighbour : waitingNeighbour)(opened?.id ?? null, direction);
}

function navigate() {
  if (!isSignedIn) return;
  const { view, id, isBulk } = route();
  if (view !== shownView && view === "history") historySearch.run();
  if (view !== shownView && view === "admin" && state.me.admin) Promise.all([loadOverview(), loadFigures()]);
  shownView = view;
  const left = opened;
  if (id !== (opened?.id ?? null)) {
    // The person has seen why this one was not sent.
    if (left && !left.isBusy) unfinished.delete(left.id);
    forgetFiles();
    opened = id ? (unfinished.get(id) ?? new Opened(id)) : null;
    opened?.reopen();
  }
  // The focus stays on the button for the next ask, and otherwise goes where Enter does nothing.
  const keepsFocus = document.activeElement?.matches(".next, input[type=search]");
  if ((opened !== left || isBulk) && !keepsFocus) focusOn(id || isBulk ? ".pane .scroll" : `[data-row="${left?.id}"] a`);
  redrawNow();
  document.querySelector(".rows [aria-current]")?.scrollIntoView({ block: "nearest" });
}

/** @param {Update | null} update */
function hear(update) {
  state.isOffline = !update;
  redraw();
  if (!update) return void checkSignIn();
  const [wasEmpty, wasLoaded] = [waitingRows().length === 0, state.isLoaded];
  const hasNewRights = changesRights(update);
  const hasEndings = update.rows.some((row) => !isOpen(row)) && !historySearch.filter.q;
  const arrived = accept(update);
  state.isLoaded = true;
  if (wasLoaded) announce(arrived);
  const { view, id, isBulk } = route();
  const hasNews = Boolean(update.me) || update.rows.length > 0;
  if (opened && (update.me || !opened.ask || update.rows.some((row) => row.id === opened?.id))) opened.load();
  if (hasNews && isSearching()) waitingSearch.refresh();
  if (hasNewRights) {
    historySearch.found = [];
    dropUnlisted();
  }
  if (view === "history" && (hasNewRights || hasEndings || historySearch.hasFailed)) historySearch.refresh();
  // A connection's health raises no event, so it is read at each keep-alive too.
  if (view === "admin" && state.me.admin && !document.hidden) loadOverview();
  const [sole, ...more] = waitingRows();
  if (wasEmpty && sole && more.length === 0 && view === "waiting" && !id && !isBulk && !isSearching()) {
    history.replaceState(null, "", addressOf(sole.id));
    navigate();
  }
}

function tick() {
  if (!document.querySelector(".list:hover")) forgetEnded(opened?.id ?? null);
  if (!document.hidden) redraw();
}

/** Closes the inbox if its sign-in has ended, or if the browser now has someone else's. */
async function checkSignIn() {
  const me = await renewSignIn(state.me.person).catch(() => state.me);
  if (me?.person === state.me.person) {
    if (!isSignedIn) location.reload();
    return;
  }
  [isSignedIn, opened] = [false, null];
  stopFollowing();
  stopFollowing = () => {};
  showCount(0);
  mount(() => gate(me));
}

async function signOut() {
  try {
    await post("/inbox/sign-out");
  } catch {
    state.isOffline = true;
    return redraw();
  }
  forgetDrafts(0);
  localStorage.removeItem(KEY);
  history.replaceState(null, "", "/");
  location.reload();
}

function page() {
  const { view, isBulk } = route();
  const count = waitingRows().length;
  showCount(count);
  /** @type {(name: string, href: string) => Child} */
  const link = (name, href) =>
    h("a", { href, "aria-current": name === view && "page" }, t(name), " ", name === "waiting" && count > 0 && h("span", { class: "count" }, count));
  const noPane = h("div", { class: "pane blank" }, (view === "history" || count > 0) && h("p", { class: "empty" }, t("open-one")));
  const pane = (opened && askPane(opened, neighbour(1))) || (isBulk ? bulkPane() : noPane);
  return [
    h("div", { class: "app", "data-screen": opened || isBulk ? "pane" : "list" },
      h("header", { class: "top" }, brand(),
        h("nav", {}, link("waiting", "#/"), link("history", "#/history"), state.me.admin && link("admin", "#/admin")),
        h("div", { class: "account" }, h("bdi", { class: "who" }, state.me.name), notificationSwitch(), h("button", { class: "quiet", onclick: signOut }, t("sign-out")))),
      h("main", {}, h("h1", { class: "unseen" }, t(view)),
        view === "admin" && state.me.admin ? adminView() : [view === "history" ? historyList() : waitingList(), pane]),
      h("div", { class: "banner", role: "status" }, state.isOffline && t("offline"))),
    speaker(),
    pictureViewer(),
  ];
}

start().catch(() => setTimeout(() => location.reload(), 3000));
