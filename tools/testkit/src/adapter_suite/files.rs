//! Cases about files.

use std::time::Duration;

use askbridge_channel::{ChannelError, ErrorKind, Outgoing, Posted};
use askbridge_core::{Attachment, Style, Text};

use super::Rig;
use super::faults::is_class_of;
use super::rig::a_minute_ago;
use crate::{Call, Chat, Fault, Rule, Say, Shown, ShownFile};

const PNG: &[u8] = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR";
const DIFF: &[u8] = b"--- a\r\n+++ b\n--boundary\n";

/// A file with its caption.
struct Sample {
    caption: Outgoing,
    file: ShownFile,
}

impl Sample {
    fn new(rig: &Rig<'_>, name: &str, content: &[u8]) -> Self {
        let mut caption = rig.outgoing(Text::default());
        caption
            .text
            .push(Style::Plain, format!("#K7F · file {}\n{name}", caption.key));
        let file = ShownFile {
            name: name.to_owned(),
            content: content.to_vec(),
        };
        Self { caption, file }
    }

    async fn try_post(&self, rig: &Rig<'_>, chat: &Chat) -> Result<Posted, ChannelError> {
        let ShownFile { name, content } = &self.file;
        let file = Attachment {
            name: name.clone(),
            media_type: Attachment::media_type_of(content).to_owned(),
            size: content.len(),
            sha256: String::new(),
        };
        rig.adapter
            .post_file(&chat.place(), &self.caption, &file, content)
            .await
    }

    async fn post(&self, rig: &Rig<'_>, chat: &Chat) -> (Posted, Shown) {
        let posted = self
            .try_post(rig, chat)
            .await
            .expect("the file is accepted");
        let shown = rig.world().message(&posted.id);
        (posted, shown.expect("a message has the posted id"))
    }
}

pub async fn a_file_arrives_whole_in_every_kind_of_chat(rig: &Rig<'_>) {
    for chat in [&rig.shared, &rig.thread, &rig.direct] {
        let (card, _) = rig.post(chat, &rig.card()).await;
        for (name, content) in [("fix.diff", DIFF), ("page.png", PNG), ("core", &[0, 255])] {
            let sample = Sample::new(rig, name, content);
            let (posted, shown) = sample.post(rig, chat).await;
            assert_eq!((&shown.chat, &posted.place), (chat, &card.place));
            assert_eq!(shown.text, sample.caption.text.unstyled());
            assert_eq!(shown.file, Some(sample.file));
            assert!(!shown.silent);
        }
    }
    assert_eq!(rig.world().messages().len(), 12);
}

pub async fn a_file_of_the_largest_size_is_accepted(rig: &Rig<'_>) {
    let sample = Sample::new(rig, "build.log", &b"a line.\n".repeat(1 << 20));
    let (_, shown) = sample.post(rig, &rig.shared).await;
    assert_eq!(shown.file, Some(sample.file));
}

pub async fn an_awkward_file_name_stays_text(rig: &Rig<'_>) {
    for name in [
        "__init__.py",
        "@everyone <!channel> <@1> *a* :smile:.txt",
        "a \"b\"; c=d&e+f%20.txt",
        "résumé 界 😀.txt",
    ] {
        let sample = Sample::new(rig, name, DIFF);
        let (_, shown) = sample.post(rig, &rig.shared).await;
        assert_eq!(shown.text, sample.caption.text.unstyled());
        assert_eq!(shown.file, Some(sample.file));
        assert_eq!((shown.notified, shown.previews), (Vec::new(), false));
    }
}

pub async fn an_image_is_named_as_one(rig: &Rig<'_>) {
    for (name, content, shown_as) in [
        ("screenshot", PNG, "screenshot.png"),
        ("a.txt", PNG, "a.txt.png"),
        ("a.JPG", b"\xFF\xD8\xFF", "a.JPG"),
        ("a.gif", b"GIF89a", "a.gif"),
        ("a.webp", b"RIFF\0\0\0\0WEBP", "a.webp"),
    ] {
        let (_, shown) = Sample::new(rig, name, content).post(rig, &rig.shared).await;
        let file = shown.file.expect("a file");
        assert_eq!(
            (file.name.as_str(), file.content.as_slice()),
            (shown_as, content)
        );
    }
}

pub async fn a_file_can_quote_and_be_silent(rig: &Rig<'_>) {
    let card = Outgoing {
        silent: true,
        ..rig.card()
    };
    let (_, card) = rig.post(&rig.shared, &card).await;
    let mut sample = Sample::new(rig, "fix.diff", DIFF);
    sample.caption.reply_to = Some(card.id.clone());
    sample.caption.silent = true;
    let (_, shown) = sample.post(rig, &rig.shared).await;
    let quotes = rig.adapter.capabilities().quotes;
    assert_eq!(shown.reply_to, quotes.then_some(card.id));
    assert_eq!(shown.silent, card.silent);
}

pub async fn a_reply_names_the_file_and_the_file_is_no_input(rig: &Rig<'_>) {
    let _listening = rig.listen().await;
    let sample = Sample::new(rig, "fix.diff", DIFF);
    let (posted, shown) = sample.post(rig, &rig.shared).await;
    let reply = rig
        .say(Say::new(&rig.ana, &rig.shared, "2").quoting(&shown))
        .await;
    if let Some(quote) = &reply.quote {
        assert_eq!(quote.id, posted.id);
        let text = quote.own.as_ref().map(|(text, _)| text);
        assert_eq!(text, Some(&shown.text));
    } else {
        assert_eq!(reply.place.thread, Some(posted.id));
    }
    assert_eq!(rig.inlet.messages().len(), 1);
    let history = rig.adapter.replies(&posted.place, a_minute_ago()).await;
    let history = history.expect("history can be read");
    assert!(history.iter().all(|message| message.id == reply.id));
}

pub async fn a_file_that_broke_off_is_uncertain_and_found_in_history(rig: &Rig<'_>) {
    for chat in [&rig.shared, &rig.thread, &rig.direct] {
        for plain in [false, true] {
            let mut sample = Sample::new(rig, "fix.diff", DIFF);
            sample.caption.plain = plain;
            let place = chat.place();
            let find = || rig.adapter.find(&place, &sample.caption, a_minute_ago());
            assert_eq!(find().await, Ok(None), "it has not been posted yet");

            let once = Rule::new(Fault::DropAfter).on(Call::Post).times(1);
            rig.world().arrange(once);
            let error = rig.failure(sample.try_post(rig, chat).await);
            assert_eq!(error.kind, ErrorKind::Uncertain, "{error:?}");
            let shown = rig.world().messages().pop().expect("the platform kept it");
            assert_eq!(shown.file.as_ref(), Some(&sample.file));
            let found = find().await.expect("history can be read");
            assert_eq!(
                found.map(|posted| posted.id),
                rig.has_read_history().then_some(shown.id)
            );
        }
    }
}

pub async fn failed_files_are_classified_and_not_retried(rig: &Rig<'_>) {
    for fault in [
        Fault::RateLimit(Duration::from_secs(30)),
        Fault::Down,
        Fault::Blocked,
        Fault::Unauthorised,
        Fault::RefuseFiles,
    ] {
        let before = rig.calls(Call::Post);
        rig.world().heal();
        rig.world().arrange(Rule::new(fault).on(Call::Post));
        let sample = Sample::new(rig, "fix.diff", DIFF);
        let error = rig.failure(sample.try_post(rig, &rig.shared).await);
        assert!(is_class_of(fault, error.kind), "{fault:?} gave {error:?}");
        assert_eq!(rig.calls(Call::Post), before + 1, "{fault:?}");
    }
    let (_, card) = rig.post(&rig.shared, &rig.card()).await;
    assert_eq!(rig.world().messages(), [card]);
}
