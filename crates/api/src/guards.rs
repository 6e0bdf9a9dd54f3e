//! The keys that guard a request. An unknown key is ignored with a warning, but not one that is
//! nearly one of these, since the ask would then go out with less protection than was meant.

/// A key, and the object that it belongs in.
pub struct Guard(&'static str, &'static str);

const QUORUM: Guard = Guard("quorum", "the request");
const BINDING: Guard = Guard("binding", "the request");
const ALLOW_OTHER: Guard = Guard("allow_other", "a question");
const ALLOW_NOTE: Guard = Guard("allow_note", "an option");
const IS_SECRET: Guard = Guard("is_secret", "a question");

// Each list also has the guards of other objects that are likely to be put in this one.
pub const IN_REQUEST: &[Guard] = &[
    QUORUM,
    Guard("responders", "the request"),
    BINDING,
    Guard("undo_seconds", "the request"),
    Guard("kind", "the request"),
    Guard("timeout_seconds", "the request"),
    Guard("on_timeout", "the request"),
    Guard("refuse_notes", "the request"),
    ALLOW_OTHER,
    ALLOW_NOTE,
    IS_SECRET,
];
pub const IN_QUESTION: &[Guard] = &[ALLOW_OTHER, ALLOW_NOTE, IS_SECRET, QUORUM];
pub const IN_NOTIFICATION: &[Guard] = &[BINDING];
pub const IN_OPTION: &[Guard] = &[ALLOW_NOTE];

/// If the unknown `key` is a near miss of one of the guards, says how to mend it.
pub fn near_miss(key: &str, guards: &[Guard]) -> Option<String> {
    let Guard(name, place) = guards.iter().find(|guard| is_near(key, guard.0))?;
    Some(format!(
        "is not read here, and looks like `{name}`, which guards the ask; \
         write `{name}` in {place}, or remove this key"
    ))
}

/// A long name is allowed two slips, and a short one only one.
fn is_near(key: &str, name: &str) -> bool {
    let letters = |text: &str| text.replace(['_', '-', ' '], "").to_lowercase();
    let slips = if name.len() > 10 { 2 } else { 1 };
    key.len() <= 2 * name.len() && strsim::osa_distance(&letters(key), &letters(name)) <= slips
}
