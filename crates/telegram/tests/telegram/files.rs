use askbridge_core::{Attachment, Text};
use askbridge_testkit::adapter_suite::Rig;
use askbridge_testkit::telegram::TelegramStandIn;

use crate::rig;

pub fn png(width: u32, height: u32) -> Vec<u8> {
    let start = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR".as_slice();
    [start, &width.to_be_bytes(), &height.to_be_bytes()].concat()
}

/// Posts a file, and returns the methods that were called for it.
pub async fn post(rig: &Rig<'_>, content: &[u8]) -> Vec<String> {
    let file = Attachment {
        name: "shot".to_owned(),
        media_type: Attachment::media_type_of(content).to_owned(),
        size: content.len(),
        sha256: String::new(),
    };
    let (place, caption) = (rig.thread.place(), rig.outgoing(Text::plain("shot")));
    let before = rig.world().requests().len();
    let posted = rig.adapter.post_file(&place, &caption, &file, content);
    let shown = rig.world().message(&posted.await.unwrap().id).unwrap();
    assert_eq!((&shown.chat, shown.text.as_str()), (&rig.thread, "shot"));
    assert_eq!(shown.file.unwrap().content, content);
    let requests = rig.world().requests().split_off(before);
    requests.into_iter().map(|sent| sent.method).collect()
}

#[tokio::test]
async fn a_picture_is_a_photo_unless_telegram_would_refuse_or_spoil_it() {
    let stand_in = TelegramStandIn::start().await;
    let rig = rig(&stand_in);
    for (content, method) in [
        (png(1280, 720), "sendPhoto"),
        (png(128, 2560), "sendPhoto"),
        (png(127, 2560), "sendDocument"),
        (png(1280, 2561), "sendDocument"),
        (png(0, 0), "sendDocument"),
        (png(u32::MAX, u32::MAX), "sendDocument"),
        ([png(9, 9), vec![0; 10_000_000]].concat(), "sendDocument"),
        (b"GIF89a\x09\0\x09\0\0\0\0".to_vec(), "sendDocument"),
    ] {
        assert_eq!(post(&rig, &content).await, [method]);
    }
    stand_in.forbid(&rig.shared, "can_send_photos");
    assert_eq!(post(&rig, &png(9, 9)).await, ["sendPhoto", "sendDocument"]);
    rig.assert_no_violations();
}
