//! Telling the stand-ins apart.

use askbridge_testkit::Platform;

/// `telegram`, `slack` or `discord`.
pub fn kind(platform: &Platform) -> String {
    let mut settings = platform.stand_in.settings().into_iter();
    let named = settings.find(|(key, _)| *key == "platform");
    named.expect("a stand-in names its platform").1
}

pub fn is_telegram(platform: &Platform) -> bool {
    kind(platform) == "telegram"
}
