//! The tables that the `list` commands print.

use askbridge_core::text::one_line;
use unicode_width::UnicodeWidthStr;

use crate::terminal;

pub fn print_table<const N: usize>(heads: [&str; N], rows: Vec<[String; N]>) -> anyhow::Result<()> {
    let shown = |cell: String| {
        if cell.is_empty() {
            "-".to_owned()
        } else {
            one_line(&cell)
        }
    };
    let rows: Vec<[String; N]> = [heads.map(str::to_owned)]
        .into_iter()
        .chain(rows)
        .map(|row| row.map(shown))
        .collect();
    let width = |column: usize| rows.iter().map(|row| row[column].width()).max();
    let widths: Vec<usize> = (0..N).filter_map(width).collect();
    rows.iter().try_for_each(|row| {
        let padded = |(cell, width): (&String, &usize)| {
            format!("{cell}{}", " ".repeat(width + 2 - cell.width()))
        };
        terminal::print(
            row.iter()
                .zip(&widths)
                .map(padded)
                .collect::<String>()
                .trim_end(),
        )
    })
}

pub fn yes_if(is_so: bool) -> String {
    if is_so { "yes" } else { "no" }.to_owned()
}
