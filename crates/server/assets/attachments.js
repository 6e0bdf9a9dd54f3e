// An ask's files. Pictures are shown, text is previewed, and each file can be downloaded.

import { getFile } from "./api.js";
import { fill, h } from "./dom.js";
import { size, t } from "./words.js";

const PREVIEW_BYTES = 64 * 1024;
/** Characters that hide or reorder text, apart from the joiners that scripts and emoji need. */
const HIDDEN = /[^\P{Cf}\u200C\u200D]|[^\P{Cc}\n\t]/gu;
/** @type {Record<string, string>} */
const DIFF_LINES = { "+": "good", "-": "bad", "@": "faint" };

/** A file is fetched only once its tile is in view. */
const watcher = new IntersectionObserver((entries) => {
  for (const { target } of entries.filter((entry) => entry.isIntersecting)) {
    watcher.unobserve(target);
    target.dispatchEvent(new Event("seen"));
  }
});

/** @param {Ask} ask */
export function attachmentList({ id, attachments }) {
  const tiles = attachments.map((file, index) => tile(file, `/v1/asks/${id}/attachments/${index}`));
  return tiles.length > 0 && h("ul", { class: "files", "aria-label": t("attachments") }, tiles);
}

/**
 * @param {Attachment} file
 * @param {string} path
 */
function tile(file, path) {
  const trouble = h("p", { class: "trouble", role: "alert" });
  /** @param {() => Promise<unknown>} action */
  const attempt = (action) => () => {
    trouble.textContent = "";
    action().catch(() => (trouble.textContent = t("file-failed")));
  };
  const draw = file.media_type.startsWith("image/") ? picture : file.media_type === "text/plain" && text;
  // Its height is fixed, so that the options below do not move when it loads.
  const view = h("div", { class: "view" });
  if (draw) {
    view.addEventListener("seen", attempt(async () => fill(view, await draw(file, path))));
    watcher.observe(view);
  }
  const isCut = draw === text && file.size > PREVIEW_BYTES;
  return h("li", {},
    h("div", { class: "file" },
      h("bdi", { class: "label" }, file.name),
      h("span", { class: "faint grow" }, isCut ? t("file-cut", { shown: size(PREVIEW_BYTES), size: size(file.size) }) : size(file.size)),
      h("button", { class: "quiet", "aria-label": `${t("download")}: ${file.name}`, onclick: attempt(() => download(file, path)) }, t("download"))),
    draw && view, trouble);
}

/** @type {(file: Attachment, path: string) => Promise<Child>} */
async function picture(file, path) {
  const image = h("img", { src: URL.createObjectURL(await (await getFile(path)).blob()), alt: file.name });
  await image.decode().finally(() => URL.revokeObjectURL(image.src));
  const button = h("button", { "aria-expanded": "false", title: t("enlarge") }, image);
  button.addEventListener("click", () => (button.ariaExpanded = `${button.ariaExpanded === "false"}`));
  return button;
}

/** @type {(file: Attachment, path: string) => Promise<Child>} */
async function text(file, path) {
  const reader = (await getFile(path)).body?.getReader();
  const decoder = new TextDecoder();
  let [read, left] = ["", PREVIEW_BYTES];
  while (left > 0) {
    const bytes = (await reader?.read())?.value;
    if (!bytes) break;
    read += decoder.decode(bytes.subarray(0, left), { stream: true });
    left -= bytes.length;
  }
  await reader?.cancel();
  const spelled = (/** @type {string} */ mark) => `⟨U+${mark.codePointAt(0)?.toString(16).toUpperCase().padStart(4, "0")}⟩`;
  const shown = read.replaceAll("\r\n", "\n").replace(HIDDEN, spelled);
  const coloured = (/** @type {string} */ line) => h("span", { class: DIFF_LINES[line[0]] ?? null }, line);
  const isDiff = /\.(diff|patch)$/i.test(file.name);
  return h("pre", { tabindex: 0, role: "group", "aria-label": file.name }, isDiff ? shown.split(/^/m).map(coloured) : shown);
}

/** @type {(file: Attachment, path: string) => Promise<void>} */
async function download(file, path) {
  // The copy gets a generic type, so that a browser never opens it at this page's origin.
  const copy = new Blob([await (await getFile(path)).blob()], { type: "application/octet-stream" });
  const link = h("a", { href: URL.createObjectURL(copy), download: file.name });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}
