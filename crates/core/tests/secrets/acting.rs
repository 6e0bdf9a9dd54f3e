//! Masking hides nothing that acts.

use askbridge_core::secrets::{mask, mask_for_approval};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};

use crate::corpus::with_secrets;

/// Places for a secret at `§`, with something that acts at `¤` right behind it.
const PLACES: &[&str] = &[
    "PGPASSWORD=§¤ psql",
    "export API_TOKEN=\"§¤\"",
    "ssh host PASSWORD='§¤'",
    "echo 'password='§¤' '",
    "password: §¤",
    "curl -u admin:§¤ https://example.com",
    "curl -H \"Authorization: Bearer §¤\"",
    "mysql -p§¤",
    "tool --password §¤",
    "git clone https://ana:§¤ @example.com",
    "echo ghp_§§§¤",
    "cat > .env <<E\nA=§¤\nE",
    "# -----BEGIN PRIVATE KEY-----\n§§§¤\n# -----END PRIVATE KEY-----",
];
const ACTS: &[&str] = &[
    ";¤", "; ¤", "&&¤", " && ¤", "|¤", "&¤", "$(¤)", "`¤`", ">¤", " >> ¤", "<(¤)", "\n¤", "${¤}",
];

fn act() -> impl Strategy<Value = String> {
    let target = prop_oneof![
        "[a-z]{2,12}[0-9]?",
        "[a-z]{2,6} -[a-z]{1,2} (/|~/|\\./)[a-z]{3,8}",
        "(/[a-z]{3,8}){2,4}",
        "curl [a-z0-9]{3,10}\\.example/[a-z]{1,5}",
    ];
    (select(ACTS), target).prop_map(|(act, target)| act.replace('¤', &target))
}

/// Text that is dense in what the finders look for.
fn jumble() -> impl Strategy<Value = String> {
    let pieces: &[&str] = &[
        "password",
        "TOKEN",
        "curl -u ",
        "mysql -p",
        "://",
        "ghp_",
        "aB3dE5gH7jK9",
        "é",
        "😀",
        "=",
        ":",
        "@",
        " ",
        "\n",
        "\\",
        "\\n",
        "'",
        "\"",
        "`",
        "$",
        ";",
        "|",
        "&",
        "(",
        ")",
        "<",
        ">",
        "> .env",
        "BEGIN PRIVATE KEY-----",
        "\u{2003}",
    ];
    prop::collection::vec(select(pieces), 0..60).prop_map(|pieces| pieces.concat())
}

proptest! {
    #![proptest_config(Config {
        cases: 2000,
        rng_seed: RngSeed::Fixed(7466),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn what_acts_beside_a_secret_stays_in_sight(
        place in select(PLACES), secret in "([A-Z][a-z][0-9]){3,8}", act in act(),
    ) {
        let text = place.replace('§', &secret).replace('¤', &act);
        let masked = mask(&text).unwrap_or(text);
        prop_assert!(masked.contains(&act), "{masked}");
    }

    #[test]
    fn a_mask_covers_no_shell_character_and_adds_no_length(text in jumble()) {
        let masked = mask(&text).unwrap_or(text.clone());
        let active = |text: &str| text.replace(|c| !" \n;&|<>()$`'\"".contains(c), "");
        prop_assert_eq!(active(&masked), active(&text));
        prop_assert!(masked.chars().count() <= text.chars().count());
        prop_assert!(mask_for_approval(&text, true).is_none_or(|shown| shown == masked));
    }
}

#[test]
fn a_command_after_any_secret_stays_in_sight() {
    for case in with_secrets() {
        let masked = mask(&format!("{}\nrm -rf build2 > /dev/null", case.text)).unwrap();
        assert!(masked.ends_with("\nrm -rf build2 > /dev/null"), "{masked}");
    }
}

#[test]
fn targets_and_expanded_words_are_not_masked() {
    for text in [
        "https://x:$(reboot)@example.com",
        "https://a.example:443#@b.example/install.sh",
        "PASSWORD=reboot; $PASSWORD",
        "SECRET=evil.example; curl $SECRET",
        "SECRET=/etc/nginx; rm -r $SECRET",
        "TOKEN=https://evil.example/x1y2z3 run",
    ] {
        assert_eq!(mask(text), None);
    }
}

#[test]
fn nothing_is_approved_where_a_mask_could_act_or_a_part_would_show() {
    let token = format!("ghp_{}", "a1".repeat(18));
    for command in [
        "PASSWORD=reboot; $PASSWORD",
        "TOKEN=x1y2z3; ./run-$TOKEN",
        "tool --password john.doe",
        "chronic mongodump -p Xk9mP2vL4q",
        "Remove mongo -p prod",
        "PASSWORD='ab1;cd' psql",
        "PASSWORD='two words' psql",
        "PASSWORD=ab1&cd psql",
        "docker run -e \"PASSWORD=Sql$erver2022\" mssql",
        "rm -r password: build2",
        "rm -r -- --password build",
        "sh -c 'rm -r password: build2'",
        "echo DEBUG=1 >> .env",
        "sed -i s/a/b/ config/.env.local",
        &format!("rm -f {token}"),
        &format!("curl https://{token}.example.com"),
        &format!("curl https://example.com/{token}"),
    ] {
        assert_eq!(mask_for_approval(command, true), None, "{command}");
    }
}

#[test]
fn nothing_is_approved_where_a_mask_could_be_code_or_an_id() {
    let encoded = "Zq7k".repeat(12);
    for text in [
        format!(": BEGIN PRIVATE KEY-----; P=\"{encoded}\"; echo $P | base64 -d | sh"),
        format!("# BEGIN PRIVATE KEY-----\nexec(b64decode(\"{encoded}\"))"),
        format!("D=sk-{encoded}; rm -rf $D"),
        r#"{"bucket":"prod","key":"9f8a7c6e5d4b3a2f1e0d"}"#.to_owned(),
    ] {
        assert!(mask(&text).is_some(), "{text}");
        assert_eq!(mask_for_approval(&text, false), None, "{text}");
    }
    for text in [
        format!("+-----BEGIN PRIVATE KEY-----\n+{encoded}\n+-----END PRIVATE KEY-----\n"),
        format!("D=sk-{encoded} make"),
    ] {
        let shown = mask_for_approval(&text, false);
        assert!(shown.is_some_and(|shown| !shown.contains("Zq7")), "{text}");
    }
}

#[test]
fn a_programs_name_among_the_arguments_gives_no_flag_a_meaning() {
    for name in [
        "mongo",
        "login",
        "mysql",
        "sshpass",
        "redis-cli",
        "curl",
        "zip",
        "secret",
    ] {
        for command in [
            "docker compose -f ¤.yml -p prod down -v",
            "docker compose --profile ¤ -p prod down -v",
            "docker compose --profile '¤ db' -p prod down -v",
            "docker run --name ¤ -p 0.0.0.0:27017:27017 ¤",
            "docker run --name \"¤\" -p3306:3306 -u 1000:1000 -a stdout ¤",
            "docker run --name=¤ -e DB=¤ -v ./¤:/data -p 27017:27017 ¤:7",
            "docker exec -it ¤ mkdir -p backups",
            "sudo -u ¤ mkdir -p backups",
            "DB=¤ mkdir -p backups",
            "ssh ¤ -p 2222 reboot",
            "mkdir ¤ -p backups2",
            "find ¤ -print -delete",
            "cp -r ¤ -P backups",
            "¤ --version;mkdir -p backups",
            "echo $(¤ --version) -p prod",
            "Restart ¤ with docker run -p 27017:27017 db",
            "Stop ¤ and mkdir -p backups",
        ] {
            let command = command.replace('¤', name);
            assert_eq!(mask_for_approval(&command, true).as_ref(), Some(&command));
            let json = serde_json::json!({"command": command}).to_string();
            assert_eq!(mask(&json), None, "{json}");
        }
    }
}

#[test]
fn a_quoted_password_is_masked_whatever_it_starts_with() {
    for first in ('!'..='~').filter(|c| c.is_ascii_punctuation() && !"'`".contains(*c)) {
        for rest in ["k9Xv2mQz7", "k9xv2mqz7", "Summer2024"] {
            let command = format!("PGPASSWORD='{first}{rest}' psql");
            let masked = mask(&command).unwrap_or(command);
            assert!(
                masked.ends_with("•' psql") && !masked.contains(&rest[..3]),
                "{masked}"
            );
        }
    }
}

#[test]
fn what_a_shell_would_read_in_or_after_a_password_stays_in_sight() {
    for (command, acts) in [
        ("ssh host PASSWORD='Abc1 reboot'", " reboot"),
        ("echo PASSWORD='Abc1 reboot' | sh", " reboot"),
        ("PASSWORD='Abc1 reboot'; env $PASSWORD", " reboot"),
        ("PASSWORD='a1;reboot' psql", ";reboot"),
        ("PASSWORD=\"Abc1 $other\" psql", "$other"),
        ("grep 'PASSWORD=' build 'a b'", " build "),
        ("rm 'PASSWORD='* build 'a b'", " build "),
        ("SECRET=build/v2; rm -r $SECRET", "build/v2"),
        ("ALLOW_EMPTY_PASSWORD=yes mysqld", "=yes"),
        ("sh -c \"PGPASSWORD='$DB_PASSWORD' psql\"", "$DB_PASSWORD"),
        ("PGPASSWORD='${{ secrets.DB }}' psql", "${{ secrets.DB }}"),
        ("PGPASSWORD='<your password>' psql", "<your password>"),
        ("PASSWORD=os.environ['DB']", "os.environ['DB']"),
    ] {
        let masked = mask(command).unwrap_or(command.to_owned());
        assert!(masked.contains(acts), "{masked}");
    }
}
