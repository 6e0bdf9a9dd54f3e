// The fields that a person types into or attaches files with. None of them cuts what it is given.

import { excess } from "./answers.js";
import { Problem, upload } from "./api.js";
import { unfinished } from "./opened.js";
import { state } from "./state.js";
import { h, redraw } from "./view.js";
import { size, t } from "./words.js";

/** @typedef {import("./opened.js").Opened} Opened */
/** @typedef {{label: string, value: string, limit: number, changed: (text: string) => void, attributes?: Attributes, tag?: string}} Field */

/** @type {(opened: Opened, field: Field) => Child} */
export function textBox(opened, { label, value, limit, changed, attributes = {}, tag = "textarea" }) {
  const tooLong = excess(value, limit);
  const oninput = (/** @type {InputEvent} */ { target }) => {
    changed(/** @type {HTMLTextAreaElement} */ (target).value);
    opened.edited();
  };
  const own = { rows: tag === "textarea" && 1, dir: "auto", "aria-invalid": tooLong !== "" && "true", readonly: opened.isSending };
  return h("div", { key: label, class: "field" },
    h("label", {}, h("span", { class: "caption" }, label), h(tag, { ...own, ...attributes, value, oninput })),
    tooLong && h("p", { class: "bad" }, tooLong));
}

/**
 * @param {Opened} opened
 * @param {() => Upload[]} current The files may change while one is on its way.
 * @param {(files: Upload[]) => void} changed
 * @param {boolean} isUsable
 */
export function filePicker(opened, current, changed, isUsable) {
  /** @param {Upload[]} files */
  function change(files) {
    changed(files);
    opened.edited();
  }

  /** @param {Event} event */
  async function onchange(event) {
    const input = /** @type {HTMLInputElement} */ (event.target);
    const [picked, troubles] = [[...(input.files ?? [])], /** @type {string[]} */ ([])];
    input.value = "";
    opened.uploads++;
    unfinished.set(opened.id, opened);
    for (const file of picked) {
      const why = await attach(file);
      if (why) troubles.push(t("not-attached", { name: file.name, why }));
    }
    opened.uploads--;
    if (troubles.length > 0) opened.trouble = troubles.join(" ");
    if (!opened.isBusy && !opened.trouble) unfinished.delete(opened.id);
    redraw();
  }

  /** @param {File} file */
  async function attach(file) {
    const { files, file_bytes } = state.limits;
    if (current().length >= files) return t("too-many-files", { limit: files });
    if (file.size > file_bytes) return t("file-too-large", { limit: size(file_bytes) });
    try {
      const uploaded = await upload(file);
      change([...current().filter(({ id }) => id !== uploaded.id), uploaded]);
      return "";
    } catch (error) {
      return error instanceof Problem ? t("reason-other", { code: error.message }) : t("offline");
    }
  }

  const chip = (/** @type {Upload} */ { id, name }) => {
    const onclick = () => change(current().filter((file) => file.id !== id));
    return h("span", { key: id, class: "chip" }, h("bdi", {}, name),
      h("button", { class: "quiet", "data-aimed": true, "aria-disabled": `${!isUsable}`, "aria-label": `${t("remove")}: ${name}`, onclick }, "×"));
  };
  return [
    h("label", { class: "quiet picker" }, opened.uploads > 0 ? t("uploading") : t("attach"), h("input", { type: "file", class: "unseen", multiple: true, disabled: !isUsable, onchange })),
    current().map(chip),
  ];
}
