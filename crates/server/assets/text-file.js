// The preview of a text file: its start, decoded, with a diff's or a terminal's colours.

import { getFile } from "./api.js";
import { h } from "./view.js";

export const PREVIEW_BYTES = 64 * 1024;
/** Characters that hide or reorder text, apart from the joiners that scripts and emoji need. */
const HIDDEN = /[^\P{Cf}\u200C\u200D]|[^\P{Cc}\n\t]/gu;
/** A terminal's codes for setting the colour and for clearing the line. Any other code is spelled out. */
// eslint-disable-next-line no-control-regex
const TERMINAL_CODE = /\x1b\[([\d;]*[mK])/;
/** @type {Record<string, string>} */
const DIFF_LINES = { "+": "good", "-": "bad", "@": "dim" };
/** @type {Record<string, string>} */
const COLOURS = { 31: "bad", 91: "bad", 32: "good", 92: "good", 33: "warn", 93: "warn" };

/** @param {Attachment} file */
export async function textPreview(file) {
  const bytes = await startOf(file);
  const text = new TextDecoder(encodingOf(file, bytes)).decode(bytes, { stream: true }).replaceAll("\r\n", "\n");
  const isDiff = /\.(diff|patch)$/i.test(file.name) || text.startsWith("diff --git ");
  const diffLine = (/** @type {string} */ line) => h("span", { class: DIFF_LINES[line[0]] }, spelled(line));
  // A diff shows every character, since a code in it would be part of the change.
  return h("pre", { class: "sideways", dir: "ltr", tabindex: 0, role: "group", "aria-label": file.name }, isDiff ? text.split(/(?<=\n)/).map(diffLine) : coloured(text));
}

/** @param {Attachment} file */
async function startOf(file) {
  const reader = (await getFile(file)).body?.getReader();
  const bytes = new Uint8Array(PREVIEW_BYTES);
  let length = 0;
  while (length < PREVIEW_BYTES) {
    const part = (await reader?.read())?.value?.subarray(0, PREVIEW_BYTES - length);
    if (!part) break;
    bytes.set(part, length);
    length += part.length;
  }
  await reader?.cancel();
  return bytes.subarray(0, length);
}

/** @type {(file: Attachment, bytes: Uint8Array) => string} */
function encodingOf(file, [first, second]) {
  if (file.media_type === "text/plain") return "utf-8";
  if ((first === 0xff && second === 0xfe) || (first !== 0 && second === 0)) return "utf-16le";
  return (first === 0xfe && second === 0xff) || (first === 0 && second !== 0) ? "utf-16be" : "utf-8";
}

/** @param {string} text */
function coloured(text) {
  let colour = "";
  // Splitting puts each code between the texts before and after it.
  return text.replaceAll("\r", "\n").split(TERMINAL_CODE).map((part, index) => {
    if (index % 2 === 0) return part && h("span", { class: colour || null }, spelled(part));
    if (part.endsWith("m")) colour = part.slice(0, -1).split(";").map((code) => COLOURS[code]).findLast(Boolean) ?? "";
    return null;
  });
}

/** @param {string} text */
function spelled(text) {
  return text.replace(HIDDEN, (mark) => `⟨U+${mark.codePointAt(0)?.toString(16).toUpperCase().padStart(4, "0")}⟩`);
}
