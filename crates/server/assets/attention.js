// Getting attention from another tab: the count in the title and icon, and notifications.

import { go } from "./route.js";
import { h, redraw } from "./view.js";
import { t } from "./words.js";

const WANTED = "askbridge:notify";
const MOST_AT_ONCE = 5;

let announcement = "";
let shownCount = 0;

/** What a screen reader says when an ask arrives. */
export const speaker = () => h("div", { class: "unseen", role: "status" }, announcement);

/** @param {Row[]} arrived */
export function announce(arrived) {
  for (const row of arrived.slice(0, MOST_AT_ONCE)) {
    announcement = t("new-ask", { agent: row.agent, code: row.code });
    if (!isNotifying() || document.hasFocus()) continue;
    // The tag makes one notification of those that several tabs show.
    new Notification(announcement, { body: row.title, tag: row.id }).addEventListener("click", () => {
      window.focus();
      go(`#/asks/${row.id}`);
    });
  }
}

/** The switch for notifications, unless the browser has none, as over plain HTTP. */
export function notificationSwitch() {
  if (!window.isSecureContext || !("Notification" in window)) return null;
  async function onclick() {
    const isWanted = !isNotifying() && (await Notification.requestPermission()) === "granted";
    localStorage.setItem(WANTED, `${isWanted}`);
    redraw();
  }
  const isBlocked = Notification.permission === "denied" && localStorage.getItem(WANTED) !== null;
  return h("button", { key: "notify", class: "quiet", "aria-pressed": `${isNotifying()}`, onclick }, isBlocked ? t("notify-blocked") : t("notify"));
}

function isNotifying() {
  return window.Notification?.permission === "granted" && localStorage.getItem(WANTED) === "true";
}

/** @param {number} count */
export function showCount(count) {
  if (count === shownCount) return;
  shownCount = count;
  document.title = count ? `(${count}) askbridge` : "askbridge";
  const badge =
    `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 32 32"><rect width="32" height="32" rx="8" fill="#c62f3e"/>` +
    `<text x="16" y="24" text-anchor="middle" font-family="sans-serif" font-weight="bold" font-size="22" fill="#fff">` +
    `${count > 9 ? "9+" : count}</text></svg>`;
  const icon = count ? `data:image/svg+xml,${encodeURIComponent(badge)}` : "/assets/icon.svg";
  document.querySelector("link[rel=icon]")?.setAttribute("href", icon);
}
