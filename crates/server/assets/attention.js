// Getting attention from another tab: the count in the title and icon, and notifications.

import { announce, h } from "./dom.js";
import { on, openAsks } from "./live.js";
import { t } from "./words.js";

const WANTED = "askbridge:notify";

/** @param {HTMLElement} counter */
export function drawAttention(counter) {
  on("change", ({ ask, isNew }) => {
    showCount(counter, openAsks().length);
    if (!ask || !isNew) return;
    const title = t("new-ask", { agent: ask.agent, code: ask.code });
    announce(title);
    if (isNotifying() && !document.hasFocus()) {
      const notification = new Notification(title, { body: ask.questions[0].text, tag: ask.id });
      notification.addEventListener("click", () => window.focus());
    }
  });
}

/** Builds the switch for notifications, unless the browser has none, as over plain HTTP. */
export function notificationSwitch() {
  if (!window.isSecureContext || !("Notification" in window)) return null;
  const button = h("button", { class: "quiet", "aria-pressed": `${isNotifying()}` }, t("notify"));
  button.addEventListener("click", async () => {
    const wanted = !isNotifying() && (await Notification.requestPermission()) === "granted";
    localStorage.setItem(WANTED, `${wanted}`);
    button.setAttribute("aria-pressed", `${wanted}`);
    if (Notification.permission === "denied") button.textContent = t("notify-blocked");
  });
  return button;
}

function isNotifying() {
  return window.Notification?.permission === "granted" && localStorage.getItem(WANTED) === "true";
}

/**
 * @param {HTMLElement} counter
 * @param {number} count
 */
function showCount(counter, count) {
  counter.textContent = `${count || ""}`;
  document.title = count ? `(${count}) askbridge` : "askbridge";
  const badge =
    `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 32 32"><rect width="32" height="32" rx="8" fill="#c62f3e"/>` +
    `<text x="16" y="24" text-anchor="middle" font-family="sans-serif" font-weight="bold" font-size="22" fill="#fff">` +
    `${count > 9 ? "9+" : count}</text></svg>`;
  const icon = count ? `data:image/svg+xml,${encodeURIComponent(badge)}` : "/assets/icon.svg";
  document.querySelector("link[rel=icon]")?.setAttribute("href", icon);
}
