//! Files: their encodings, their names, and the hardest ones to read.

use askbridge_core::secrets::{mask, mask_file};

#[test]
fn a_file_is_masked_in_its_own_encoding() {
    let encodings: [fn(&str) -> Vec<u8>; 5] = [
        |text| text.into(),
        |text| text.chars().map(|c| c as u8).collect(),
        |text| text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        |text| {
            format!("\u{FEFF}{text}")
                .encode_utf16()
                .flat_map(u16::to_le_bytes)
                .collect()
        },
        |text| {
            format!("\u{FEFF}{text}")
                .encode_utf16()
                .flat_map(u16::to_be_bytes)
                .collect()
        },
    ];
    for encode in encodings {
        let masked = mask_file("a.log", &encode("password: tulip\r\ncafé\r\n"));
        assert_eq!(masked, Some(encode("password: *****\r\ncafé\r\n")));
        assert_eq!(mask_file("a.log", &encode("café\r\n")), None);
    }
}

#[test]
fn compressed_data_is_left_alone() {
    let noise: Vec<u8> = (0..=255).collect();
    assert_eq!(
        mask_file("a.zip", &[&noise[..], b" pw=abc123 "].concat()),
        None
    );
}

#[test]
fn a_files_name_makes_its_values_secret() {
    for (name, content, masked) in [
        (
            ".env",
            "PORT=3000\nMAPS=a1b2c3d4\n",
            "PORT=3000\nMAPS=********\n",
        ),
        (
            ".pgpass",
            "db:5432:shop:app:tulip\n",
            "db:5432:shop:app:*****\n",
        ),
        ("bot.secret", "a1b2c3d4e5f6a7b8\n", "****************\n"),
    ] {
        assert_eq!(mask_file(name, content.as_bytes()), Some(masked.into()));
        assert_eq!(mask_file("notes.txt", content.as_bytes()), None);
    }
}

#[test]
fn a_secrets_file_in_a_text_ends_where_the_next_thing_starts() {
    for (before, after) in [
        (
            "--- a/.env\n+++ b/.env\n@@ -1 +1 @@\n+",
            "--- a/x\n+++ b/x\n+",
        ),
        ("cat > .env <<EOF\n", "EOF\n"),
        ("`.env`:\n```\n", "```\n"),
    ] {
        let text = |value: &str| format!("{before}MAPS={value}\n{after}COMMIT=a1b2c3d4\n");
        assert_eq!(mask(&text("a1b2c3d4")), Some(text("••••••••")));
    }
}

/// These are the texts on which a finder does the most work for each byte.
#[test]
fn a_secret_is_found_after_any_repeated_lead() {
    for lead in [
        "key=",
        "token=\"",
        "a://b:",
        "BEGIN PRIVATE KEY-----",
        "curl -u ",
        ".eyJ",
    ] {
        let content = lead.repeat((32 << 10) / lead.len()) + "\nPASSWORD=tulip";
        let masked = mask_file("a.log", content.as_bytes()).unwrap();
        assert!(
            masked.ends_with(b"=*****") && masked.len() == content.len(),
            "{lead}"
        );
    }
}
