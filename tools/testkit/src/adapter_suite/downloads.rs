//! Cases about the files that people send.

use std::time::Duration;

use askbridge_channel::{ErrorKind, RemoteFile, Unreadable};
use askbridge_core::limits;
use tokio::net::TcpListener;

use super::Rig;
use crate::{Call, Fault, Rule, Say, SayKind};

/// Every byte value, in an order that depends on `seed`.
fn bytes(seed: u8) -> Vec<u8> {
    (0..=255u8).map(|byte| byte ^ seed).collect()
}

async fn send(rig: &Rig<'_>, content: &[u8]) -> RemoteFile {
    let say = Say::new(&rig.ana, &rig.direct, "").with_file("data.bin", content);
    rig.say(say).await.files.remove(0)
}

pub async fn each_kind_of_file_is_fetched_whole_and_only_on_request(rig: &Rig<'_>) {
    let _listening = rig.listen().await;
    let names = ["a.jpg", "b.ogg", "c.mp3", "d.mp4", "e.pdf", "f.html"];
    let places = [&rig.shared, &rig.thread, &rig.direct].into_iter().cycle();
    for (seed, (name, chat)) in (0..).zip(names.into_iter().zip(places)) {
        let (_, card) = rig.post(chat, &rig.card()).await;
        let caption = ["", "see `this`"][usize::from(seed % 2)];
        let say = Say::new(&rig.ana, chat, caption).with_file(name, bytes(seed));
        let message = rig.say(say.quoting(&card)).await;
        assert_eq!((message.text.as_str(), message.unreadable), (caption, None));
        let [file] = &message.files[..] else {
            panic!("not one file: {message:?}")
        };
        assert!(file.name.ends_with(&name[1..]), "{file:?}");
        assert_eq!(file.size, Some(256));
        for secret in rig.stand_in.secrets() {
            assert!(!file.handle.contains(&secret));
        }
        assert_eq!(rig.calls(Call::Download), usize::from(seed));
        assert_eq!(rig.adapter.download(file).await, Ok(bytes(seed)));
    }
}

pub async fn several_files_are_one_message(rig: &Rig<'_>) {
    let _listening = rig.listen().await;
    let say = Say::new(&rig.ana, &rig.direct, "these");
    let say = (0..3).fold(say, |say, seed| say.with_file("a.jpg", bytes(seed)));
    let message = rig.say(say).await;
    assert_eq!((message.text.as_str(), message.files.len()), ("these", 3));
    for (seed, file) in (0..).zip(&message.files) {
        assert_eq!(rig.adapter.download(file).await, Ok(bytes(seed)));
    }
    let next = rig.say(Say::new(&rig.ana, &rig.direct, "2")).await;
    assert_eq!(rig.inlet.messages(), [message, next]);
}

pub async fn a_forwarded_file_is_not_offered(rig: &Rig<'_>) {
    let _listening = rig.listen().await;
    let say = Say::new(&rig.ana, &rig.direct, "2").with_file("a.jpg", bytes(0));
    let message = rig.say(say.kind(SayKind::Forward)).await;
    assert_eq!(message.unreadable, Some(Unreadable::Forwarded));
    assert_eq!(message.files, []);
}

pub async fn a_download_stops_at_the_limit(rig: &Rig<'_>) {
    let _listening = rig.listen().await;
    let mut content = vec![7; limits::ATTACHMENT_BYTES];
    let largest = rig.adapter.download(&send(rig, &content).await).await;
    assert!(largest.is_ok_and(|largest| largest == content));

    content.push(7);
    let mut file = send(rig, &content).await;
    // A file that is known to be too large is not even asked for.
    for (size, downloads) in [(file.size, 1), (None, 2), (Some(1), 3)] {
        file.size = size;
        let result = rig.adapter.download(&file).await;
        let error = rig.failure(result.map(|content| content.len()));
        assert_eq!(error.kind, ErrorKind::Refused);
        assert_eq!(rig.calls(Call::Download), downloads);
    }
}

pub async fn failed_downloads_are_classified_and_not_retried(rig: &Rig<'_>) {
    let _listening = rig.listen().await;
    let file = send(rig, &bytes(0)).await;
    let wait = Duration::from_secs(7);
    for (fault, is_transient) in [
        (Fault::Down, true),
        (Fault::DropAfter, true),
        (Fault::RateLimit(wait), true),
        (Fault::Blocked, false),
    ] {
        let before = rig.calls(Call::Download);
        rig.world()
            .arrange(Rule::new(fault).on(Call::Download).times(1));
        let error = rig.failure(rig.adapter.download(&file).await);
        assert_eq!(error.is_transient(), is_transient, "{fault:?}: {error:?}");
        assert_eq!(
            matches!(error.kind, ErrorKind::RateLimited { wait: told, .. } if told == wait),
            fault == Fault::RateLimit(wait)
        );
        assert_eq!(rig.calls(Call::Download), before + 1);
    }
    assert_eq!(rig.adapter.download(&file).await, Ok(bytes(0)));

    let unknown = RemoteFile {
        handle: format!("{}9", file.handle),
        ..file
    };
    let error = rig.failure(rig.adapter.download(&unknown).await);
    assert_eq!(error.kind, ErrorKind::Refused);
}

pub async fn a_redirect_to_another_server_is_not_followed(rig: &Rig<'_>) {
    let _listening = rig.listen().await;
    let file = send(rig, &bytes(0)).await;
    let other = TcpListener::bind("127.0.0.1:0").await.expect("a free port");
    let port = other.local_addr().expect("a bound port").port();
    rig.world()
        .arrange(Rule::new(Fault::Redirect(port)).on(Call::Download));
    tokio::select! {
        biased;
        _ = other.accept() => panic!("the redirect was followed"),
        result = rig.adapter.download(&file) => {
            assert_eq!(rig.failure(result).kind, ErrorKind::Refused);
        }
    }
    assert_eq!(rig.calls(Call::Download), 1);
}
