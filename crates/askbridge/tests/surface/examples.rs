//! The configuration examples in `config/`, `docs/` and the README.

use std::fs;
use std::path::{Path, PathBuf};

use crate::support::{Home, run};

fn files(folder: &str, extension: &str) -> Vec<PathBuf> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let entries = fs::read_dir(root.join(folder))
        .unwrap()
        .map(|entry| entry.unwrap().path());
    entries
        .filter(|path| path.extension().is_some_and(|found| found == extension))
        .collect()
}

/// Gives each `${NAME}` a value of its own, in the shape that the strictest secret needs.
async fn check(text: &str, origin: &Path) {
    let home = Home::new();
    home.write("example.toml", text);
    let mut command = home.command(&["check", "--config", "example.toml"]);
    for (index, rest) in text.split("${").skip(1).enumerate() {
        command.env(
            rest.split_once('}').unwrap().0,
            format!("whsec_{index:A>44}"),
        );
    }
    let ran = run(command).await;
    assert!(
        ran.code == Some(0) && ran.stderr.is_empty(),
        "{}: {ran:?}",
        origin.display()
    );
}

#[tokio::test]
async fn the_example_files_are_valid() {
    let files = files("config", "toml");
    assert!(files.len() >= 2);
    for file in files {
        check(&fs::read_to_string(&file).unwrap(), &file).await;
    }
}

/// An example is complete if it has an agent and a binding. Others are parts of a file.
#[tokio::test]
async fn complete_examples_in_the_manual_are_valid() {
    let mut checked = 0;
    for file in [files("docs", "md"), files(".", "md")].concat() {
        let page = fs::read_to_string(&file).unwrap();
        let blocks = page
            .split("```toml\n")
            .skip(1)
            .filter_map(|rest| rest.split("```").next());
        for block in blocks.filter(|b| b.contains("[agents.") && b.contains("[bindings.")) {
            check(block, &file).await;
            checked += 1;
        }
    }
    assert!(checked > 0);
}
