//! The figures as the Markdown tables of the page.

use anyhow::{Context, Result};

use super::Figures;

const START: &str = "<!-- `cargo xtask bench` writes from here -->\n";
const END: &str = "<!-- to here -->";

/// `{name}` stands for a figure, and `{one/other}` for a ratio.
const TABLES: &str = "\
| Measure | askbridge | Chat SDK | Ratio | Null bridge |
|---|--:|--:|--:|--:|
| Cycles a second, 32 in flight | {askbridge.cycles.32} | {peer.cycles.32} | {askbridge.cycles.32/peer.cycles.32} | {null.cycles.32} |
| Slowest and fastest of the three rounds | {askbridge.cycles.lowest}–{askbridge.cycles.highest} | {peer.cycles.lowest}–{peer.cycles.highest} | | {null.cycles.lowest}–{null.cycles.highest} |
| Cycles a second, all 32 in one chat | {askbridge.cycles.shared} | {peer.cycles.shared} | {askbridge.cycles.shared/peer.cycles.shared} | {null.cycles.shared} |
| The bridge's CPU time a cycle, ms | {askbridge.cpu} | {peer.cpu} | {askbridge.cpu/peer.cpu} | {null.cpu} |
| The harness's CPU time a cycle, ms | {askbridge.harness_cpu} | {peer.harness_cpu} | | {null.harness_cpu} |
| Press to agent, median, ms | {askbridge.press.median} | {peer.press.median} | {askbridge.press.median/peer.press.median} | {null.press.median} |
| Press to agent, p99, ms | {askbridge.press.p99} | {peer.press.p99} | {askbridge.press.p99/peer.press.p99} | {null.press.p99} |
| The same with 32 in flight, median, ms | {askbridge.busy_press.median} | {peer.busy_press.median} | {askbridge.busy_press.median/peer.busy_press.median} | {null.busy_press.median} |
| The same with 32 in flight, p99, ms | {askbridge.busy_press.p99} | {peer.busy_press.p99} | {askbridge.busy_press.p99/peer.busy_press.p99} | {null.busy_press.p99} |
| Idle RSS, MiB | {askbridge.idle.memory} | {peer.idle.memory} | {askbridge.idle.memory/peer.idle.memory} | |
| Of that, not mapped from files | {askbridge.idle.own} | {peer.idle.own} | {askbridge.idle.own/peer.idle.own} | |
| Idle CPU, % of a core | {askbridge.idle.cpu} | {peer.idle.cpu} | | |
| Start to ready, ms | {askbridge.start} | {peer.start} | {askbridge.start/peer.start} | |
| Agents waiting at once, all woken | {askbridge.waiters.woken} | {peer.waiters.woken} | | |
| Peak RSS with them, MiB | {askbridge.waiters.memory} | {peer.waiters.memory} | {askbridge.waiters.memory/peer.waiters.memory} | |
| Seconds to wake them all | {askbridge.waiters.seconds} | {peer.waiters.seconds} | {askbridge.waiters.seconds/peer.waiters.seconds} | |

One sync of this disk takes {disk.sync} ms straight after another, and {disk.rested_sync} ms after the pause that comes before each press.

`askbridge hook` passes over an event in {command.hook} ms, and `askbridge --version` takes {command.version} ms.

Behind a burst of 100 asks, a second agent's card takes {burst.turns} of the chat's turns to appear, its own included, which is {burst.seconds} s.

OpenClaw starts in {openclaw.start} ms, and idles in {openclaw.idle.memory} MiB.

| Large store | A tenth | 100,000 open and 1,000,000 settled | Ratio |
|---|--:|--:|--:|
| Ask, ms | {tenth.ask} | {full.ask} | {full.ask/tenth.ask} |
| Answer, ms | {tenth.answer} | {full.answer} | {full.answer/tenth.answer} |
| Claim, ms | {tenth.claim} | {full.claim} | {full.claim/tenth.claim} |
| List, ms | {tenth.list} | {full.list} | {full.list/tenth.list} |
| RSS after those, MiB | {tenth.memory} | {full.memory} | |
| Peak RSS, MiB | {tenth.peak_memory} | {full.peak_memory} | |
| Start to ready, s | {tenth.start} | {full.start} | |
| The first start after filling, s | {tenth.first_start} | {full.first_start} | |
| Peak RSS of that start, MiB | {tenth.first_memory} | {full.first_memory} | |
| On disk, MiB | {tenth.disk} | {full.disk} | |

| PostgreSQL, 32 in flight | A second |
|---|--:|
| Cycles on one node | {postgres.cycles.1} |
| Cycles on two nodes | {postgres.cycles.2} |
| pgbench's commits | {postgres.pgbench} |
| pgbench's commits for each cycle on one node | {postgres.pgbench/postgres.cycles.1} |
";

/// Leaves out each line whose figures were not measured, and each table that has no other.
pub fn render(figures: &Figures) -> String {
    let block = |block: &str| {
        let lines: Vec<String> = block.lines().filter_map(|l| fill(l, figures)).collect();
        let fixed = block.lines().filter(|line| !line.contains('{')).count();
        (lines.len() > fixed).then(|| lines.join("\n") + "\n")
    };
    let blocks: Vec<String> = TABLES.split("\n\n").filter_map(block).collect();
    blocks.join("\n")
}

pub fn replace(page: &str, tables: &str) -> Result<String> {
    let parts = page
        .split_once(START)
        .and_then(|(a, rest)| Some((a, rest.split_once(END)?.1)));
    let (before, after) = parts.context("the page has lost the comments around its tables")?;
    Ok(format!("{before}{START}\n{tables}\n{END}{after}"))
}

fn fill(line: &str, figures: &Figures) -> Option<String> {
    let Some((before, rest)) = line.split_once('{') else {
        return Some(line.to_owned());
    };
    let (name, after) = rest.split_once('}')?;
    let figure = match name.split_once('/') {
        Some((one, other)) => figures.get(one)? / figures.get(other)?,
        None => *figures.get(name)?,
    };
    Some(format!(
        "{before}{}{}",
        number(figure),
        fill(after, figures)?
    ))
}

pub fn number(figure: f64) -> String {
    match figure {
        ..10.0 => format!("{figure:.2}"),
        ..100.0 => format!("{figure:.1}"),
        _ => match figure.round() as u64 {
            whole @ ..1000 => whole.to_string(),
            whole => format!("{},{:03}", whole / 1000, whole % 1000),
        },
    }
}

#[test]
fn only_what_was_measured_is_shown() {
    let figures = super::read("askbridge.start 20.04\npeer.start 1002\n").unwrap();
    let tables = render(&figures);
    assert_eq!(tables.lines().count(), 3);
    assert!(tables.ends_with("| Start to ready, ms | 20.0 | 1,002 | 0.02 | |\n"));
    let page = replace(&format!("a\n{START}old\n{END}\nb"), &tables).unwrap();
    assert_eq!(page, format!("a\n{START}\n{tables}\n{END}\nb"));
}
