//! Cards and hints in every language.

use std::collections::BTreeSet;
use std::path::Path;

use askbridge_core::present::{ReplyModes, present};
use askbridge_core::words::CATALOGUE;
use askbridge_core::*;

use crate::scene::*;

#[test]
fn no_message_is_missing_from_a_translation() {
    assert_eq!(CATALOGUE.faults(), [""; 0]);
}

fn ids_said_in(folder: &Path, ids: &mut BTreeSet<String>) {
    for path in folder
        .read_dir()
        .unwrap()
        .map(|entry| entry.unwrap().path())
    {
        if path.is_dir() {
            ids_said_in(&path, ids);
        } else {
            let source = std::fs::read_to_string(path).unwrap();
            let code: String = source
                .lines()
                .filter(|line| !line.starts_with("///"))
                .collect();
            let calls = code.split("say!(").skip(1);
            ids.extend(calls.map(|call| call.split('"').nth(1).unwrap().to_owned()));
        }
    }
}

#[test]
fn the_code_says_exactly_the_messages_that_there_are() {
    let mut said = BTreeSet::new();
    for name in ["core", "channel", "engine"] {
        let crates = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
        ids_said_in(&crates.join(name).join("src"), &mut said);
    }
    assert_eq!(said, CATALOGUE.ids().iter().cloned().collect());
}

#[test]
fn the_longest_footer_fits_its_room_in_every_language() {
    let labels: Vec<String> = (0..25).map(|n| format!("{n}x")).collect();
    let mut asked = question(&labels, true);
    asked.options.iter_mut().for_each(|o| o.recommended = true);
    let mut scene = Scene::new(vec![question(&["a"], false), asked]);
    scene.run(&on_card("ana", 1, typed("1", 2000)));
    scene.ask.request.on_timeout = OnTimeout::Recommended;
    scene.ask.code = Code::draw(1, 8);
    let mut footers = BTreeSet::new();
    for language in Language::ALL {
        scene.ask.policy.language = language;
        let reply_modes = ReplyModes {
            quotes: true,
            sees_bare_messages: true,
            reactions: false,
        };
        let view = present(&scene.ask, 1, reply_modes);
        let footer = view.footer.unstyled();
        assert!(
            view.current == 1 && footer.chars().count() <= 400 && !footer.contains('{'),
            "{footer}"
        );
        footers.insert(footer);
    }
    assert_eq!(footers.len(), 4);
}
