//! Checking ids by their platform's rules. Each error says how to mend the id.

use askbridge_channel::descriptor::Descriptor;

use crate::platforms;

pub fn check_user(platform: &Descriptor, id: &str) -> Result<(), &'static str> {
    (platform.ids.is_user)(id)
        .then_some(())
        .ok_or("needs a user id, never a name; send `whoami` to the bot for it")
}

pub fn check_chat(platform: &Descriptor, id: &str) -> Result<(), &'static str> {
    (platform.ids.is_chat)(id)
        .then_some(())
        .ok_or("must be the chat's id, not its name; send `whoami` there for it")
}

pub fn check_thread(platform: &Descriptor, id: &str) -> Result<(), &'static str> {
    (platform.ids.check_thread)(id)
}

pub fn check_group(platform: &Descriptor, id: &str) -> Result<(), String> {
    if let Some(check) = platform.ids.check_group {
        return check(id).map_err(str::to_owned);
    }
    let all = platforms::ALL.iter().rev();
    let with_groups = all.filter(|other| other.ids.check_group.is_some());
    let titles = platforms::join_words(with_groups.map(|other| other.title), "and");
    Err(format!(
        "is a group, and only {titles} have them; list people"
    ))
}
