//! The files in `config/deploy` fit what `init` writes.

use std::fs;
use std::path::Path;

use askbridge_testkit::Platform;

use crate::code_of;
use crate::init::{from_flags, pair_and_answer, press};
use crate::support::{Home, Running, run};

fn read(name: &str) -> String {
    fs::read_to_string(
        Path::new(env!("CARGO_MANIFEST_DIR"))
            .join("../..")
            .join(name),
    )
    .unwrap()
}

/// The rest of the first line that holds `start`.
fn after<'t>(text: &'t str, start: &str) -> &'t str {
    let rest = text
        .split_once(start)
        .unwrap_or_else(|| panic!("no {start}"));
    rest.1.lines().next().unwrap()
}

fn word_after<'t>(text: &'t str, start: &str) -> &'t str {
    after(text, start).split(' ').next().unwrap()
}

#[tokio::test]
async fn the_unit_and_the_containers_keep_all_that_init_writes() {
    let [unit, image, compose] = ["askbridge.service", "Dockerfile", "compose.yml"]
        .map(|name| read(&format!("config/deploy/{name}")));
    let (file, user_home) = (
        word_after(&unit, "init --config "),
        word_after(&unit, "--home-dir "),
    );
    let folder = file.rsplit_once('/').unwrap().0;

    // The files are private, so the bridge must run as the user who ran `init`.
    let user = word_after(&unit, "runuser -u ");
    assert_eq!(
        [after(&unit, "\nUser="), after(&image, "\nUSER ")],
        [user; 2]
    );
    for text in [&unit, &image] {
        assert_eq!(
            after(text, "install -d "),
            format!("-o {user} -m 700 {folder}")
        );
        assert_eq!(word_after(text, "--home-dir "), user_home);
    }
    assert_eq!(
        format!("/var/lib/{}", after(&unit, "StateDirectory=")),
        user_home
    );
    assert_eq!(word_after(&image, "ASKBRIDGE_CONFIG="), file);
    assert_eq!(after(&image, "VOLUME "), format!("{folder} {user_home}"));
    for service in ["init", "node-1", "node-2"] {
        let rest = compose.split_once(&format!("\n  {service}:")).unwrap().1;
        let volumes = after(rest, "volumes: ");
        assert!(
            volumes.contains(&format!("\"config:{folder}\"")),
            "{volumes}"
        );
        assert!(volumes.contains(&format!(":{user_home}\"")), "{volumes}");
    }

    // Scratch folders stand for those two, and the configuration's is moved after `init`, as a
    // volume may be.
    let (telegram, home, etc) = (Platform::telegram().await, Home::new(), Home::new());
    let (first, moved) = (etc.path().join("first"), etc.path().join("moved"));
    let within = |place: &Path, text: &str| text.replace(folder, place.to_str().unwrap());
    let mut init = from_flags(&home, &telegram);
    init.args(["--config", &within(&first, file)]);
    let init = Running::start(init);
    pair_and_answer(&telegram, &telegram.direct, &code_of(&init).await).await;
    init.finish().await.output();
    let stop = home.command(&["stop", "--config", &within(&first, file)]);
    run(stop).await.is(0, "", "Stopped");
    fs::rename(first, &moved).unwrap();
    assert!(home.data().join("sled").exists());

    let start = within(&moved, after(&unit, "ExecStart=/usr/local/bin/askbridge "));
    let serving = Running::start(home.command(&start.split(' ').collect::<Vec<_>>()));
    serving.says("listening on ").await;
    let mut ask = home.command(&["ask", "Deployed?", "-o", "Sure"]);
    ask.env("ASKBRIDGE_CONFIG", within(&moved, file));
    let asking = Running::start(ask);
    press(&telegram, "Deployed?", "1. Sure").await;
    assert_eq!(asking.finish().await.output(), "Sure");
}

#[test]
fn composes_passwords_stay_out_of_git_and_of_the_image() {
    let name = after(&read("config/deploy/compose.yml"), "env_file: ").to_owned();
    for (file, pattern) in [
        (".gitignore", name.clone()),
        (
            "config/deploy/Dockerfile.dockerignore",
            format!("**/*{name}"),
        ),
    ] {
        assert!(read(file).lines().any(|line| line == pattern), "{file}");
    }
}
