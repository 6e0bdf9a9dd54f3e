//! The languages that a fence may name.

use askbridge_core::Style;

/// The names that platforms are given. Only a list can tell a name from the first word of the code.
const LANGUAGES: &str = "bash bat c c++ clojure cmake console cpp cs csharp css dart diff docker \
    dockerfile elixir erlang fish go graphql groovy haskell hcl html http ini java javascript js json \
    json5 jsonc jsx julia kotlin latex less lua makefile markdown matlab md nginx nix objectivec \
    ocaml patch perl php powershell proto protobuf ps1 py python r rb rs ruby rust scala scss sh \
    shell sql svelte swift terraform toml ts tsx typescript vue xml yaml yml zig zsh";
const NO_LANGUAGE: [&str; 6] = ["", "ascii", "plain", "plaintext", "text", "txt"];

/// The style for a fence with `info` after it, or `None` if that names no language.
pub fn style(info: &str) -> Option<Style> {
    let is_named = |name: &&str| name.eq_ignore_ascii_case(info);
    let language = LANGUAGES.split(' ').find(is_named).map(Style::Highlighted);
    language.or_else(|| NO_LANGUAGE.iter().any(is_named).then_some(Style::Pre))
}
