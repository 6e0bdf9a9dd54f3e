//! Our entries among a client's hooks, in the layout that Claude Code began and others follow.

use std::sync::LazyLock;
use std::time::Duration;

use askbridge_core::LONGEST_READING;
use jsonc_parser::cst::CstObject;
use regex::Regex;
use serde_json::{Value, json};

use super::json::{self, input, items, prune, value};
use super::{Malformed, NAME, Setup};
use crate::hook::LONGEST_WAIT;

/// The timeout of a hook that waits for chat. It outlasts the ask, so that the card closes by itself.
pub const LONG_TIMEOUT: Duration = LONGEST_WAIT
    .saturating_add(LONGEST_READING)
    .saturating_add(Duration::from_secs(60));
/// The timeout of a hook that never waits for chat.
pub const SHORT_TIMEOUT: Duration = Duration::from_secs(10);
pub const FOLLOW_UPS: &str = "--follow-ups";
const PERMISSIONS: &str = "--permissions";
/// The hook's flags that follow `install`'s own.
pub const SWITCHES: [&str; 2] = [PERMISSIONS, FOLLOW_UPS];
pub const DELAY: &str = "--delay";
pub const USUAL_DELAY: &str = "30s";

/// One word of a shell command.
const WORD: &str = r#"(?:'[^']*'|"[^"]*"|\\.|[^\s'"\\])+"#;

/// Matches a command that may run our hook: a program, an optional `--config`, `hook`, and the
/// words after it, up to the next command.
static INVOCATION: LazyLock<Regex> = LazyLock::new(|| {
    let arguments = r#"(?:'[^']*'|"[^"]*"|\\.|[^'"\\;|&\n])*"#;
    Regex::new(&format!(
        r"({WORD})(?: --config {WORD})? hook\b({arguments})"
    ))
    .expect("the pattern is valid")
});
/// Matches a flag that an earlier `install` chose, wherever the user has left it.
static CHOSEN_FLAG: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(&format!(
        r"\s+(?:--(?:forms|client)(?:=|\s+){WORD}|{PERMISSIONS}\b|{FOLLOW_UPS}\b)"
    ))
    .expect("the pattern is valid")
});
static GIVEN_DELAY: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(&format!(r" {DELAY}[ =]\S+")).expect("the pattern is valid"));

/// A hook to install.
pub struct Wanted {
    pub event: &'static str,
    pub matcher: &'static str,
    /// The handler's settings, apart from its type and its command.
    pub handler: Value,
    flags: Vec<String>,
    is_delayed: bool,
}

/// An installed command that runs our hook.
#[derive(Clone, Default)]
pub struct Installed {
    /// What the user added before and after our part.
    before: String,
    after: String,
    has_follow_ups: bool,
}

impl Wanted {
    pub fn new(event: &'static str, handler: Value) -> Self {
        Self {
            event,
            matcher: "",
            handler,
            flags: Vec::new(),
            is_delayed: false,
        }
    }

    pub fn matching(self, matcher: &'static str) -> Self {
        Self { matcher, ..self }
    }

    /// Adds flags that each `install` replaces. [`CHOSEN_FLAG`] must know them.
    pub fn with_flags<'a>(mut self, flags: impl IntoIterator<Item = &'a str>) -> Self {
        self.flags.extend(flags.into_iter().map(str::to_owned));
        self
    }

    /// Adds the usual `--delay`, unless the command has one.
    pub fn delayed(self) -> Self {
        Self {
            is_delayed: true,
            ..self
        }
    }

    /// The hook's command, with what the user added to `earlier`.
    pub fn command(&self, earlier: &Installed, setup: &Setup) -> Result<String, Malformed> {
        let Installed { before, after, .. } = earlier;
        let lacks_delay = self.is_delayed && !GIVEN_DELAY.is_match(after);
        let words = [setup.program.as_str()]
            .into_iter()
            .chain(setup.arguments("hook"))
            .chain(self.flags.iter().map(String::as_str))
            .chain([DELAY, USUAL_DELAY].into_iter().filter(|_| lacks_delay));
        let ours = shlex::try_join(words).map_err(|error| Malformed(error.to_string()))?;
        Ok(format!("{before}{ours}{after}"))
    }
}

impl Installed {
    /// Returns `None` for a command that does not run our hook.
    pub fn read(command: &Value, setup: &Setup) -> Option<Self> {
        let command = command.as_str()?;
        let found = INVOCATION.captures(command)?;
        let program = shlex::split(&found[1])?.pop()?;
        let is_ours = program == setup.program || program.rsplit('/').next() == Some(NAME);
        let whole = found.get_match();
        is_ours.then(|| Self {
            before: command[..whole.start()].to_owned(),
            after: CHOSEN_FLAG.replace_all(&found[2], "").into_owned() + &command[whole.end()..],
            has_follow_ups: found[2].contains(FOLLOW_UPS),
        })
    }

    /// Whether its handler can serve as `wanted`. One with follow-ups has other settings.
    fn serves(&self, wanted: &Wanted) -> bool {
        self.has_follow_ups == wanted.flags.iter().any(|flag| flag == FOLLOW_UPS)
    }
}

/// The flags that tell the hook which client runs it, and what that client is to send to chat.
pub fn chosen_flags(client: &'static str, setup: &Setup) -> Vec<&'static str> {
    let mut flags = vec!["--client", client];
    flags.extend(setup.permissions.then_some(PERMISSIONS));
    flags.extend(setup.follow_ups.then_some(FOLLOW_UPS));
    flags
}

/// Makes `wanted` our only entries under the key `hooks`, or removes them all to uninstall.
pub fn edit(root: &CstObject, setup: &Setup, wanted: Vec<Wanted>) -> Result<(), Malformed> {
    let (hooks, mut missing) = if setup.uninstall {
        (root.object_value("hooks"), Vec::new())
    } else {
        (Some(json::object(root, "hooks")?), wanted)
    };
    let Some(hooks) = hooks else {
        return Ok(());
    };
    let mut for_new_hooks = Installed::default();
    let mut removed = Vec::new();
    for event in json::keys(&hooks) {
        for (group, handler) in handlers(&hooks, &event) {
            let Some(installed) = Installed::read(&value(&handler, "command"), setup) else {
                continue;
            };
            if event == "PermissionRequest" {
                for_new_hooks = installed.clone();
            }
            let matcher = value(&group, "matcher");
            let place = (event.as_str(), matcher.as_str().unwrap_or_default());
            let is_this = |w: &Wanted| (w.event, w.matcher) == place && installed.serves(w);
            if let Some(index) = missing.iter().position(is_this) {
                let command = missing.remove(index).command(&installed, setup)?;
                json::set(&handler, "command", &command.into());
                continue;
            }
            handler.remove();
            if items(&group, "hooks").is_empty() {
                group.remove();
            }
            removed.push((event.clone(), installed));
        }
    }
    for wanted in missing {
        let mut handler = wanted.handler.clone();
        handler["type"] = "command".into();
        // What the user added to the hook that this one replaces is kept, if they added anything.
        let replaced = removed.iter().find(|(event, old)| {
            event == wanted.event && !(old.before.is_empty() && old.after.is_empty())
        });
        let mut model = replaced.map_or(&for_new_hooks, |(_, old)| old).clone();
        if !wanted.is_delayed {
            model.after = GIVEN_DELAY.replace(&model.after, "").into_owned();
        }
        handler["command"] = wanted.command(&model, setup)?.into();
        let mut group = json!({"hooks": [handler]});
        if !wanted.matcher.is_empty() {
            group["matcher"] = wanted.matcher.into();
        }
        json::list(&hooks, wanted.event)?.append(input(&group));
    }
    for (event, _) in removed {
        prune(&hooks, &event);
        prune(root, "hooks");
    }
    Ok(())
}

/// Each handler of an event, as a pair of its group and itself.
fn handlers(hooks: &CstObject, event: &str) -> Vec<(CstObject, CstObject)> {
    let objects = |parent: &CstObject, key: &str| -> Vec<CstObject> {
        items(parent, key)
            .iter()
            .filter_map(|n| n.as_object())
            .collect()
    };
    let of_group = |group: CstObject| {
        objects(&group, "hooks")
            .into_iter()
            .map(move |handler| (group.clone(), handler))
    };
    objects(hooks, event)
        .into_iter()
        .flat_map(of_group)
        .collect()
}
