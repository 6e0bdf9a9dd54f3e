//! A launchd agent.

use std::path::PathBuf;
use std::process::Output;
use std::time::{Duration, Instant};
use std::{io, thread};

use super::{Commands, Definition, MARK};
use crate::files;
use crate::logging::LOG_FILE;

/// The path is written with `~`, so that spaces in the home folder's name do not split a command
/// line.
pub const FILE: &str = "~/Library/LaunchAgents/askbridge.plist";

/// launchd is reported to hold a label for about 5 s after its job is unloaded.
const UNLOAD_LIMIT: Duration = Duration::from_secs(15);
const RETRY_EVERY: Duration = Duration::from_millis(250);

pub fn property_list(definition: &Definition) -> String {
    let words = [&definition.program]
        .into_iter()
        .chain(&definition.arguments);
    let words: String = words.map(|w| format!("    {}\n", string(w))).collect();
    let variables = definition
        .variables
        .iter()
        .map(|(name, value)| format!("    <key>{name}</key>{}\n", string(value)));
    let variables: String = variables.collect();
    let folder = folder_line(&definition.data_dir);
    let log = string(&format!("{}/{LOG_FILE}", definition.data_dir));
    // A clean exit comes from `askbridge stop`, so only a failure restarts the bridge.
    format!(
        r#"<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">
<!-- {MARK} -->
<plist version="1.0">
<dict>
  <key>Label</key><string>askbridge</string>
  <key>ProgramArguments</key>
  <array>
{words}  </array>
  <key>EnvironmentVariables</key>
  <dict>
{variables}  </dict>
  {folder}
  <key>StandardErrorPath</key>{log}
  <key>RunAtLoad</key><true/>
  <key>KeepAlive</key><dict><key>SuccessfulExit</key><false/></dict>
</dict>
</plist>
"#
    )
}

pub fn folder_line(data_dir: &str) -> String {
    format!("<key>WorkingDirectory</key>{}", string(data_dir))
}

pub fn file() -> anyhow::Result<PathBuf> {
    Ok(files::home()?.join(FILE.trim_start_matches("~/")))
}

pub fn commands() -> Commands {
    let domain = format!("gui/{}", rustix::process::getuid().as_raw());
    let line = |verb: &str| format!("launchctl {verb} {domain}/askbridge");
    Commands {
        enable: vec![line("enable")],
        unload: line("bootout"),
        load: format!("launchctl bootstrap {domain} {FILE}"),
        start: line("kickstart"),
        disable: line("bootout"),
        forget: None,
    }
}

/// Retries a command while launchd still holds the label. `bootout` returns before the label is
/// free, and until then `bootstrap` fails.
pub fn once_unloaded(mut run: impl FnMut() -> io::Result<Output>) -> io::Result<Output> {
    let began = Instant::now();
    loop {
        let output = run()?;
        let said = String::from_utf8_lossy(&output.stderr);
        if !said.contains("Bootstrap failed: 5:") || began.elapsed() > UNLOAD_LIMIT {
            return Ok(output);
        }
        thread::sleep(RETRY_EVERY);
    }
}

fn string(text: &str) -> String {
    let escaped = text.replace('&', "&amp;").replace('<', "&lt;");
    format!("<string>{}</string>", escaped.replace('>', "&gt;"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_label_that_is_still_held_is_waited_for() {
        let held = "Bootstrap failed: 5: Input/output error";
        let mut answers = [held, held, "Bootstrap failed: 125: …", ""].into_iter();
        let run = || {
            Ok(Output {
                status: Default::default(),
                stdout: Vec::new(),
                stderr: answers.next().unwrap().into(),
            })
        };
        once_unloaded(run).unwrap();
        assert_eq!(answers.len(), 1);
    }
}
