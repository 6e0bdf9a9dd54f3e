import js from "@eslint/js";
import globals from "globals";

export default [
  { ignores: ["**/target/"] },
  js.configs.recommended,
  { ignores: ["crates/server/**"], languageOptions: { globals: globals.node } },
  // The browser tests hand some of their functions to the page.
  { files: ["crates/server/assets/**", "**/browser.js", "**/inbox-*.js"], languageOptions: { globals: globals.browser } },
];
