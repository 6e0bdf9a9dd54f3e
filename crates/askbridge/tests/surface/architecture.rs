//! The crates, the engine's parts and the binary's modules depend on each other only as
//! `docs/architecture.md` says.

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

#[test]
fn the_engines_parts_import_only_those_below_them() {
    assert_eq!(wrong_imports("engine", &first_column("| Part |")), [""; 0]);
}

#[test]
fn the_binarys_modules_import_only_those_below_them() {
    assert_eq!(
        wrong_imports("askbridge", &first_column("| Module |")),
        [""; 0]
    );
}

#[test]
fn the_wrong_order_is_noticed() {
    let mut order = first_column("| Part |");
    order.reverse();
    assert!(!wrong_imports("engine", &order).is_empty());
}

/// The names in the first column of one of the page's tables, from top to bottom.
fn first_column(heading: &str) -> Vec<String> {
    let page = fs::read_to_string(Path::new(ROOT).join("docs/architecture.md")).unwrap();
    let table = page.lines().skip_while(|line| !line.starts_with(heading));
    let rows = table.take_while(|line| line.starts_with('|')).skip(2);
    let cells = rows.map(|row| row.split('|').nth(1).unwrap());
    let names = cells.flat_map(|cell| cell.split('`').skip(1).step_by(2));
    names.map(str::to_owned).collect()
}

/// Each path through the crate's root that names neither its own module nor an earlier one. That
/// includes whatever the root itself defines or exports.
fn wrong_imports(name: &str, order: &[String]) -> Vec<String> {
    let source = Path::new(ROOT).join("crates").join(name).join("src");
    let mut wrong = Vec::new();
    let mut paths = vec![source.clone()];
    while let Some(path) = paths.pop() {
        if path.is_dir() {
            paths.extend(
                fs::read_dir(path)
                    .unwrap()
                    .map(|entry| entry.unwrap().path()),
            );
            continue;
        }
        let relative = path.strip_prefix(&source).unwrap().with_extension("");
        let steps: Vec<_> = relative.iter().map(|step| step.to_str().unwrap()).collect();
        if ["lib", "main"].contains(&steps[0]) {
            continue;
        }
        let rank = order.iter().position(|module| module == steps[0]);
        let rank = rank.unwrap_or_else(|| panic!("the page lacks `{}`", steps[0]));
        let depth = steps.iter().filter(|step| **step != "mod").count();
        let text = fs::read_to_string(&path).unwrap();
        let code = text.split("#[cfg(test)]").next().unwrap();
        let code = code.replace(&"super::".repeat(depth), "crate::");
        for named in code.split("crate::").skip(1).flat_map(first_segments) {
            if !order[..=rank].iter().any(|module| module == named) {
                wrong.push(format!("{} names crate::{named}", relative.display()));
            }
        }
    }
    wrong
}

/// `a` for `a::b…`, and `a` and `c` for `{a::{b, x}, c}…`.
fn first_segments(path: &str) -> Vec<&str> {
    fn word(text: &str) -> &str {
        let mut words = text
            .trim_start()
            .split(|c: char| !c.is_alphanumeric() && c != '_');
        words.next().unwrap()
    }
    if !path.starts_with('{') {
        return vec![word(path)];
    }
    let (mut depth, mut segments) = (0, Vec::new());
    for (at, c) in path.char_indices() {
        depth += i32::from(c == '{') - i32::from(c == '}');
        match (depth, c) {
            (0, _) => break,
            (1, '{' | ',') => segments.push(word(&path[at + 1..])),
            _ => {}
        }
    }
    segments.retain(|segment| !segment.is_empty());
    segments
}

/// What each crate may use, from the table's columns "Crate" and "Uses".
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

#[test]
fn each_shipped_crate_carries_the_licences() {
    for folder in fs::read_dir(Path::new(ROOT).join("crates")).unwrap() {
        let folder = folder.unwrap().path();
        for licence in ["LICENSE-APACHE", "LICENSE-MIT"] {
            assert!(folder.join(licence).is_file(), "{folder:?} lacks {licence}");
        }
    }
}
