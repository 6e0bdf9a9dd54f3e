//! Secrets, given inline, in a file or as a hash.

use askbridge_server::{Bearer, TokenHash};
use secrecy::{ExposeSecret, SecretString};

use super::item::Item;
use super::reader::Reader;
use super::table::Table;
use crate::files;

impl<'a> Table<'a> {
    /// Reads a secret from `key`, or from the file that `key_file` names. The outer option is
    /// `None` if neither key is there, and the inner one if the secret could not be read.
    pub fn secret(
        &mut self,
        reader: &mut Reader<'_>,
        key: &str,
    ) -> Option<(Item<'a>, Option<SecretString>)> {
        let (item, text) = match (self.get(key), self.get(&format!("{key}_file"))) {
            (None, None) => return None,
            (Some(_), Some(file)) => {
                let refused =
                    file.refuse(reader, format!("cannot be given beside `{key}`; keep one"));
                (file, refused)
            }
            (Some(inline), None) => {
                let text = inline.text(reader);
                (inline, text)
            }
            (None, Some(file)) => {
                let text = file.file_contents(reader);
                (file, text)
            }
        };
        let secret = text.and_then(|text| match text.trim() {
            "" => item.refuse(reader, "is empty; give the secret itself"),
            text if !text.bytes().all(|byte| byte.is_ascii_graphic()) => item.refuse(
                reader,
                "holds a space or a non-ASCII character; paste it again",
            ),
            text => Some(SecretString::from(text)),
        });
        reader.secrets.extend(secret.clone());
        Some((item, secret))
    }

    /// Registers one of the bridge's own tokens, and says whether the table gives one.
    pub fn own_token(&mut self, reader: &mut Reader<'_>, bearer: Bearer) -> bool {
        let (item, hash) = match (self.secret(reader, "token"), self.get("token_sha256")) {
            (None, None) => return false,
            (Some(_), Some(hashed)) => {
                let refused = hashed.refuse(reader, "cannot be given beside `token`; keep one");
                (hashed, refused)
            }
            (Some((item, token)), None) => (item, token.map(|t| TokenHash::of(t.expose_secret()))),
            (None, Some(hashed)) => {
                let hash = hashed.hash(reader);
                (hashed, hash)
            }
        };
        if let Some(hash) = hash.filter(|hash| reader.require_unshared(*hash, &item).is_some()) {
            reader.tokens.insert(hash, bearer);
        }
        true
    }
}

impl Item<'_> {
    fn file_contents(&self, reader: &mut Reader<'_>) -> Option<String> {
        let path = self.text(reader)?;
        // The path stays out of the message: it may be a token, pasted under the wrong key.
        match files::read_text(&reader.resolve(&path)) {
            Ok(text) => Some(text),
            Err(_) if reader.lacks_secrets => None,
            Err(error) => self.refuse(reader, format!("cannot be read: {error}")),
        }
    }

    fn hash(&self, reader: &mut Reader<'_>) -> Option<TokenHash> {
        match TokenHash::from_hex(self.text(reader)?.trim()) {
            None => self.refuse(reader, "must be the token's SHA-256, as 64 hex digits"),
            Some(hash) if hash == TokenHash::of("") => self.refuse(
                reader,
                "is the hash of an empty token; hash the token itself",
            ),
            hash => hash,
        }
    }
}
