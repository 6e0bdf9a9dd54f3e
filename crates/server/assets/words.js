// The page's language: messages from the bridge, and times in the reader's own zone.

/** @type {Catalogue["messages"]} */
let messages = {};
let locale = "en";

/** @param {Catalogue} catalogue */
export function learn(catalogue) {
  messages = catalogue.messages;
  locale = navigator.languages.find((tag) => tag.startsWith(catalogue.language)) ?? catalogue.language;
  document.documentElement.lang = catalogue.language;
}

/**
 * The message with this id, with each `{$name}` filled from `values`.
 * @param {string} id
 * @param {Record<string, string | number>} values
 */
export function t(id, values = {}) {
  return (messages[id] ?? id).replace(/\{\$(\w+)\}/g, (_, name) => `${values[name] ?? ""}`);
}

/** @param {string} time */
export function moment(time) {
  return new Date(time).toLocaleString(locale, { dateStyle: "medium", timeStyle: "short" });
}

/** @param {string} time */
export function day(time) {
  return new Date(time).toLocaleDateString(locale, { month: "short", day: "numeric" });
}

/**
 * Formats a time as the time of day if it is today, and otherwise as the day.
 * @param {string} time
 */
export function briefly(time) {
  const isToday = new Date(time).toDateString() === new Date().toDateString();
  return isToday ? new Date(time).toLocaleTimeString(locale, { timeStyle: "short" }) : day(time);
}

/**
 * Formats a length of time in its largest fitting unit.
 * @param {number} seconds
 */
export function span(seconds) {
  const units = { day: 86400, hour: 3600, minute: 60 };
  const [unit, size] = Object.entries(units).find(([, size]) => seconds >= 2 * size) ?? ["second", 1];
  return Math.round(seconds / size).toLocaleString(locale, { style: "unit", unit, unitDisplay: "short" });
}

/** @param {number} bytes */
export function size(bytes) {
  const [unit, one] = Object.entries({ megabyte: 1e6, kilobyte: 1e3 }).find(([, one]) => bytes >= one) ?? ["byte", 1];
  return (bytes / one).toLocaleString(locale, { style: "unit", unit, unitDisplay: one > 1 ? "short" : "long", maximumSignificantDigits: 3 });
}
