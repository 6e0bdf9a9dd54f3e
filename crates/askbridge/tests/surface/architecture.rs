//! The crates depend on each other only as `docs/architecture.md` says.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use toml::Table;

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");

#[test]
fn each_crate_uses_only_what_the_page_allows() {
    let mut allowed = allowed();
    let folders = ["crates", "tools"].map(|kind| fs::read_dir(Path::new(ROOT).join(kind)).unwrap());
    for folder in folders.into_iter().flatten() {
        let folder = folder.unwrap();
        let name = folder.file_name().into_string().unwrap();
        let Ok(manifest) = fs::read_to_string(folder.path().join("Cargo.toml")) else {
            continue;
        };
        let allowed = allowed
            .remove(&name)
            .unwrap_or_else(|| panic!("the page lacks `{name}`"));
        let used = used(&manifest.parse().unwrap());
        let extra: Vec<_> = used.difference(&allowed).collect();
        assert!(extra.is_empty(), "`{name}` may not use {extra:?}");
    }
    assert!(allowed.is_empty(), "no such crates: {:?}", allowed.keys());
}

/// From the table's columns "Crate" and "Uses".
fn allowed() -> BTreeMap<String, BTreeSet<String>> {
    let page = fs::read_to_string(Path::new(ROOT).join("docs/architecture.md")).unwrap();
    let table = page.lines().skip_while(|l| !l.starts_with("| Crate |"));
    let names = |cell: &str| -> BTreeSet<String> {
        let quoted = cell.split('`').skip(1).step_by(2);
        quoted.map(str::to_owned).collect()
    };
    let mut allowed = BTreeMap::new();
    for row in table.take_while(|line| line.starts_with('|')).skip(2) {
        let cells: Vec<&str> = row.split('|').map(str::trim).collect();
        let uses = match cells[3] {
            "Any above" => allowed.keys().cloned().collect(),
            listed => names(listed),
        };
        allowed.extend(names(cells[1]).into_iter().map(|name| (name, uses.clone())));
    }
    allowed
}

/// What only its tests use is left out.
fn used(manifest: &Table) -> BTreeSet<String> {
    let tables = ["dependencies", "build-dependencies"].map(|kind| manifest.get(kind)?.as_table());
    let names = tables.into_iter().flatten().flat_map(Table::keys);
    names
        .filter_map(|name| Some(name.strip_prefix("askbridge-")?.to_owned()))
        .collect()
}
