// An ask's files. Pictures are shown, voice notes are played, text is previewed, and each file can be downloaded.

import { getFile } from "./api.js";
import { PREVIEW_BYTES, textPreview } from "./text-file.js";
import { h, redraw, redrawNow } from "./view.js";
import { size, t } from "./words.js";

/** The bridge calls only UTF-8 text, so a log in another encoding is known by its name. */
const TEXT_NAME = /\.(log|txt|out|csv|tsv|json|xml|diff|patch|md)$/i;

/**
 * What has been fetched of the opened ask's files, by their addresses.
 * @type {Map<string, {view: Child, hasFailed: boolean, copy?: string}>}
 */
const fetched = new Map();
/** @type {{name: string, picture: string} | null} */
let enlarged = null;

export function forgetFiles() {
  for (const { copy } of fetched.values()) if (copy) URL.revokeObjectURL(copy);
  fetched.clear();
  enlarged = null;
}

/** @param {Attachment[]} files */
export function fileList(files) {
  return files.length > 0 && h("ul", { class: "files", "aria-label": t("attachments") }, files.map(tile));
}

/** @param {Attachment} file */
function tile(file) {
  if (!file.url) return h("li", {}, h("div", { class: "file" }, h("bdi", { class: "label" }, file.name), h("span", { class: "faint" }, size(file.size))));
  const isPicture = file.media_type.startsWith("image/");
  const isSound = file.media_type.startsWith("audio/");
  const isText = file.media_type === "text/plain" || (!isPicture && TEXT_NAME.test(file.name));
  const entry = fetched.get(file.url) ?? { view: null, hasFailed: false };
  /** @param {Promise<unknown>} work */
  const watch = (work) => work.then(() => false, () => true).then((hasFailed) => {
    entry.hasFailed = hasFailed;
    redraw();
  });
  if (!fetched.has(file.url)) {
    fetched.set(file.url, entry);
    if (isPicture || isSound) watch(getFile(file).then((response) => response.blob()).then((blob) => (entry.copy = URL.createObjectURL(blob))));
    if (isText) watch(textPreview(file).then((view) => (entry.view = view)));
  }
  const { copy } = entry;
  const extent = isText && file.size > PREVIEW_BYTES ? t("file-cut", { shown: size(PREVIEW_BYTES), size: size(file.size) }) : size(file.size);
  return h("li", { key: file.url, "data-picture": isPicture },
    h("div", { class: "file" },
      h("bdi", { class: "label" }, file.name),
      h("span", { class: "faint grow" }, entry.hasFailed ? h("span", { class: "bad", role: "alert" }, t("file-failed")) : extent),
      h("button", { class: "quiet", "aria-label": `${t("download")}: ${file.name}`, onclick: () => watch(download(file)) }, t("download"))),
    file.is_masked && h("p", { class: "masked" }, t("file-masked")),
    // Its height depends only on the file's size, so that the options below do not move when it loads.
    (isPicture || isText) && h("div", { class: "view", "data-size": isText && (file.size < 200 ? "small" : file.size > 1500 && "large") },
      entry.view,
      copy && h("button", { title: t("enlarge"), onclick: () => enlarge(file.name, copy) }, h("img", { src: copy, alt: file.name }))),
    isSound && h("audio", { controls: true, src: copy, "aria-label": file.name }));
}

/** @type {(name: string, picture: string) => void} */
function enlarge(name, picture) {
  enlarged = { name, picture };
  redrawNow();
  document.querySelector("dialog")?.showModal();
}

/** An enlarged picture lies over the page, so that enlarging it moves nothing. */
export function pictureViewer() {
  const close = () => document.querySelector("dialog")?.close();
  return enlarged && h("dialog", { "aria-label": enlarged.name, onclick: close, onclose: () => (enlarged = null) },
    h("button", {}, t("close")), h("img", { src: enlarged.picture, alt: enlarged.name }));
}

/** @param {Attachment} file */
async function download(file) {
  // The copy gets a generic type, so that a browser never opens it at this page's origin.
  const copy = new Blob([await (await getFile(file)).blob()], { type: "application/octet-stream" });
  const link = Object.assign(document.createElement("a"), { href: URL.createObjectURL(copy), download: file.name });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}
