//! The real binary against the stand-ins: what people see and do in chat.

/// Makes a scenario's test for Matrix, unless the scenario needs something that Matrix lacks.
macro_rules! on_matrix {
    ($name:ident) => {
        #[tokio::test]
        #[ignore = "needs Synapse"]
        async fn matrix() {
            crate::scene::play(Platform::matrix().await, super::$name).await;
        }
    };
    ($name:ident $need:ident) => {};
}

/// Makes a test for each platform from each `async fn(&mut Scene)`. `NAME: NEED` leaves out Matrix,
/// which lacks that.
macro_rules! on_each_platform {
    ($($name:ident $(: $need:ident)?),+ $(,)?) => {$(
        mod $name {
            use askbridge_testkit::Platform;

            on_matrix!($name $($need)?);

            #[tokio::test]
            async fn telegram() {
                crate::scene::play(Platform::telegram().await, super::$name).await;
            }

            #[tokio::test]
            async fn slack() {
                crate::scene::play(Platform::slack().await, super::$name).await;
            }

            #[tokio::test]
            async fn discord() {
                crate::scene::play(Platform::lenient_discord().await, super::$name).await;
            }
        }
    )+};
}

/// For scenarios that mostly wait: one test that plays the three stand-ins side by side.
macro_rules! on_all_at_once {
    ($($name:ident $(: $need:ident)?),+ $(,)?) => {$(
        mod $name {
            use askbridge_testkit::Platform;

            on_matrix!($name $($need)?);

            #[tokio::test]
            async fn everywhere() {
                tokio::join!(
                    Box::pin(crate::scene::play(Platform::telegram().await, super::$name)),
                    Box::pin(crate::scene::play(Platform::slack().await, super::$name)),
                    Box::pin(crate::scene::play(Platform::lenient_discord().await, super::$name)),
                );
            }
        }
    )+};
}

mod at_length;
mod attachments;
mod away_from_the_card;
mod cards;
mod chasing;
mod claims;
mod commands;
mod company;
mod conversation;
mod deadlines;
mod discord;
mod drafts;
mod files;
mod handing_over;
mod in_process;
mod main_job;
mod matrix;
mod meant;
mod morning;
mod notifications;
mod people;
mod phone;
mod privacy;
mod proof;
mod proposals;
mod quorum;
mod relay;
mod rendering;
mod routing;
mod scene;
mod slack;
mod telegram;
mod time;
mod transport;
mod turns;
mod undo;

const BINARY: &str = env!("CARGO_BIN_EXE_askbridge");
