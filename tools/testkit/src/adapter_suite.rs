//! The contract that every adapter passes.
//!
//! Cases branch on [`Capabilities`](askbridge_channel::Capabilities) and on whether the platform
//! has history, never on its name. Each ends by checking that the stand-in saw no violation, and
//! every error on the way is checked for secrets.

pub mod downloads;
pub mod faults;
pub mod files;
mod inlet;
pub mod mentions;
pub mod messages;
pub mod posts;
pub mod presses;
mod rig;

pub use inlet::RecordingInlet;
pub use rig::{Listening, Rig};

/// Makes one test of each case, given `async fn setup() -> (impl StandIn, impl Adapter)`.
///
/// After `basic` and an attribute, it gives each test that attribute, and leaves out the cases that
/// need buttons, groups, albums, silent files or marks on forwards.
#[macro_export]
macro_rules! adapter_suite {
    (basic #[$attribute:meta] $setup:path) => {
        $crate::adapter_suite!(@cases #[$attribute] $setup, posts:
            a_card_is_posted_edited_and_closed_in_a_shared_chat,
            a_card_is_posted_edited_and_closed_in_a_thread,
            a_card_is_posted_edited_and_closed_in_a_direct_chat,
            awkward_text_is_shown_exactly_and_notifies_nobody,
            a_mention_notifies_and_a_time_is_readable,
            whatever_fits_is_accepted,
            a_private_post_is_seen_by_one_user,
            a_post_can_quote_even_a_deleted_message,
        );
        $crate::adapter_suite!(@cases #[$attribute] $setup, files:
            a_file_arrives_whole_in_every_kind_of_chat,
            a_file_of_the_largest_size_is_accepted,
            an_awkward_file_name_stays_text,
            an_image_is_named_as_one,
            a_reply_names_the_file_and_the_file_is_no_input,
            a_file_that_broke_off_is_uncertain_and_found_in_history,
            failed_files_are_classified_and_not_retried,
        );
        $crate::adapter_suite!(@cases #[$attribute] $setup, downloads:
            each_kind_of_file_is_fetched_whole_and_only_on_request,
            a_download_stops_at_the_limit,
            failed_downloads_are_classified_and_not_retried,
            a_redirect_to_another_server_is_not_followed,
        );
        $crate::adapter_suite!(@cases #[$attribute] $setup, mentions:
            a_card_notifies_exactly_those_that_it_mentions,
            a_silent_post_notifies_nobody,
            a_link_is_written_out_and_clickable,
            membership_is_looked_up_each_time,
        );
        $crate::adapter_suite!(@cases #[$attribute] $setup, messages:
            typed_messages_arrive_as_typed_and_in_order,
            a_reply_names_the_card,
            media_arrives_without_text,
            a_message_written_while_away_is_recovered,
            a_message_that_was_not_recorded_is_recovered,
            a_repeated_message_has_the_same_id,
        );
        $crate::adapter_suite!(@cases #[$attribute] $setup, faults:
            failed_posts_and_edits_are_classified_and_not_retried,
            a_slow_call_succeeds,
            refused_markup_is_accepted_as_plain_text,
            a_post_that_broke_off_is_uncertain_and_found_in_history,
            editing_a_deleted_message_says_that_it_is_gone,
            bad_credentials_end_listening,
            dropping_listen_closes_the_connection,
        );
    };
    ($setup:path) => {
        $crate::adapter_suite!(basic #[cfg(test)] $setup);
        $crate::adapter_suite!(@cases #[cfg(test)] $setup, files:
            a_file_can_quote_and_be_silent,
        );
        $crate::adapter_suite!(@cases #[cfg(test)] $setup, downloads:
            several_files_are_one_message,
            a_forwarded_file_is_not_offered,
        );
        $crate::adapter_suite!(@cases #[cfg(test)] $setup, mentions:
            a_failed_look_up_is_an_error,
            examining_tells_a_group_that_exists_from_one_that_does_not,
        );
        $crate::adapter_suite!(@cases #[cfg(test)] $setup, presses:
            every_control_of_a_full_single_choice_card_works,
            every_control_of_a_full_multi_select_card_works,
            a_press_names_its_sender_chat_and_message,
            a_press_is_not_acknowledged_before_it_is_recorded,
            a_press_that_was_not_recorded_comes_again_or_the_presser_is_told,
            only_the_presser_is_told,
            free_text_comes_through_a_form_or_a_prompt,
            a_form_starts_with_the_whole_text_or_with_none,
            a_repeated_press_has_the_same_id,
            a_press_counts_after_unknown_updates,
        );
        $crate::adapter_suite!(@cases #[cfg(test)] $setup, messages:
            only_new_messages_of_people_arrive,
            history_agrees_with_listening,
        );
        $crate::adapter_suite!(@cases #[cfg(test)] $setup, faults:
            refused_controls_leave_the_text_postable,
            a_disconnect_ends_listening_and_the_next_listen_works,
        );
    };
    (@cases #[$attribute:meta] $setup:path, $module:ident: $($case:ident,)+) => {
        $(
            #[tokio::test]
            #[$attribute]
            async fn $case() {
                let (stand_in, adapter) = $setup().await;
                let rig = $crate::adapter_suite::Rig::new(&stand_in, std::sync::Arc::new(adapter));
                $crate::adapter_suite::$module::$case(&rig).await;
                rig.assert_no_violations();
            }
        )+
    };
}
