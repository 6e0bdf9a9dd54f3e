//! Showing the figures that the parts have printed.

mod plot;
mod table;

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result};

const PLOT: &str = "![Cycles a second against asks in flight](benchmarks.svg)";

type Figures = BTreeMap<String, f64>;

/// Prints the tables, and renews the page and its plot if `docs` is given.
pub fn show(figures: &Path, docs: Option<&Path>) -> Result<()> {
    let figures = read(&fs::read_to_string(figures)?)?;
    let tables = table::render(&figures);
    println!("\n{tables}");
    if let Some(docs) = docs {
        fs::write(docs.join("benchmarks.svg"), plot::render(&figures))?;
        let tables = format!("{tables}\n{PLOT}\n");
        let page = docs.join("benchmarks.md");
        fs::write(&page, table::replace(&fs::read_to_string(&page)?, &tables)?)?;
        println!("renewed the tables and the plot of docs/benchmarks.md; check its text");
    }
    Ok(())
}

fn read(lines: &str) -> Result<Figures> {
    let figure = |line: &str| {
        let (name, number) = line.split_once(' ')?;
        Some((name.to_owned(), number.parse().ok()?))
    };
    lines
        .lines()
        .map(|line| figure(line).with_context(|| format!("{line:?} is no figure")))
        .collect()
}
