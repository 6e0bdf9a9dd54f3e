//! `askbridge completions` and `askbridge man`.

use std::io;

use clap::{Command, CommandFactory};
use clap_complete::Shell;
use clap_mangen::Man;

use super::Arguments;
use crate::terminal::print;

pub fn completions(shell: Shell) -> anyhow::Result<()> {
    // The script is written to memory first, since the generator panics if its output is closed.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Arguments::command(), "askbridge", &mut script);
    print(String::from_utf8(script)?.trim_end())
}

/// Prints one page with every command, so that there is only one file to install.
pub fn man() -> anyhow::Result<()> {
    let mut root = Arguments::command().disable_help_subcommand(true);
    root.build();
    let (man, mut page) = (Man::new(root.clone()), Vec::new());
    man.render_title(&mut page)?;
    man.render_name_section(&mut page)?;
    man.render_synopsis_section(&mut page)?;
    man.render_description_section(&mut page)?;
    man.render_options_section(&mut page)?;
    let mut page = String::from_utf8(page)? + ".SH COMMANDS\n";
    describe_subcommands(&root, &mut page)?;
    print(page.trim_end())
}

fn describe_subcommands(parent: &Command, page: &mut String) -> io::Result<()> {
    for command in parent.get_subcommands().filter(|c| !c.is_hide_set()) {
        if command.has_subcommands() {
            describe_subcommands(command, page)?;
            continue;
        }
        let own = command.clone().mut_args(|argument| {
            let is_everywhere = argument.is_global_set() || argument.get_id() == "help";
            let is_hidden = is_everywhere || argument.is_hide_set();
            argument.hide(is_hidden)
        });
        let (man, mut sections) = (Man::new(own), Vec::new());
        man.render_synopsis_section(&mut sections)?;
        man.render_description_section(&mut sections)?;
        man.render_options_section(&mut sections)?;
        if command.get_after_help().is_some() {
            man.render_extra_section(&mut sections)?;
        }
        let name = command.get_bin_name().unwrap_or_default();
        page.push_str(&format!(".SS \"{name}\"\n"));
        for line in String::from_utf8_lossy(&sections).lines() {
            page.push_str(if line.starts_with(".SH") { ".PP" } else { line });
            page.push('\n');
        }
    }
    Ok(())
}
