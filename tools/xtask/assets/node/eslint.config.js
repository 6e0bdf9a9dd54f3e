import js from "@eslint/js";
import globals from "globals";

export default [
  { ignores: ["**/target/"] },
  js.configs.recommended,
  { ignores: ["crates/server/**"], languageOptions: { globals: globals.node } },
  { files: ["crates/server/assets/**"], languageOptions: { globals: globals.browser } },
];
