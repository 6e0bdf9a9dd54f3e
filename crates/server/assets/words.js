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

/**
 * The message with this id, or `otherwise` if there is none.
 * @type {(id: string, otherwise: string) => string}
 */
export const tOr = (id, otherwise) => messages[id] ?? otherwise;

/** @param {number} number */
export const count = (number) => number.toLocaleString(locale);

/** @param {string} time */
export function moment(time) {
  return formatTime(time, { dateStyle: "medium", timeStyle: "short" });
}

/** @param {string} time */
export function day(time) {
  return formatTime(time, { month: "short", day: "numeric" });
}

/**
 * Formats a time as the time of day if it is today, and otherwise as the day.
 * @param {string} time
 */
export function briefly(time) {
  const isToday = new Date(time).toDateString() === new Date().toDateString();
  return isToday ? formatTime(time, { timeStyle: "short" }) : day(time);
}

/**
 * Formats a length of time in its largest fitting unit.
 * @param {number} seconds
 */
export function span(seconds) {
  const units = { day: 86400, hour: 3600, minute: 60 };
  const [unit, size] = Object.entries(units).find(([, size]) => seconds >= 2 * size) ?? ["second", 1];
  return formatNumber(Math.round(seconds / size), { style: "unit", unit, unitDisplay: "short" });
}

/** @param {number} bytes */
export function size(bytes) {
  const [unit, one] = Object.entries({ megabyte: 1e6, kilobyte: 1e3 }).find(([, one]) => bytes >= one) ?? ["byte", 1];
  return formatNumber(bytes / one, { style: "unit", unit, unitDisplay: one > 1 ? "short" : "long", maximumSignificantDigits: 3 });
}

/**
 * Making a formatter takes far longer than using it, and the list is redrawn every second.
 * @template T
 * @param {(options: object) => T} make
 */
function cached(make) {
  /** @type {Record<string, T>} */
  const made = {};
  return (/** @type {object} */ options) => (made[JSON.stringify(options)] ??= make(options));
}

const timeFormat = cached((options) => new Intl.DateTimeFormat(locale, options));
const numberFormat = cached((options) => new Intl.NumberFormat(locale, options));

/** @type {(time: string, options: Intl.DateTimeFormatOptions) => string} */
const formatTime = (time, options) => timeFormat(options).format(new Date(time));

/** @type {(number: number, options: Intl.NumberFormatOptions) => string} */
const formatNumber = (number, options) => numberFormat(options).format(number);
