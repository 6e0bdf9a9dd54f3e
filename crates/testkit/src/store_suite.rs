//! The contract that every store passes.
//!
//! Cases use the [`Store`](askbridge_store::Store) trait alone, pass it every time, and assume
//! nothing about the values of versions, cursors and tickets.

pub mod commits;
pub mod events;
pub mod jobs;
pub mod lists;
pub mod samples;

/// Makes one test of each case, given `async fn setup() -> (impl Sized, impl Store)`.
/// The store must be empty. The other value is dropped after it, to clear up.
#[macro_export]
macro_rules! store_suite {
    ($setup:path) => {
        $crate::store_suite!(@cases $setup, commits:
            every_kind_of_record_comes_back_as_it_was_written,
            a_write_must_name_the_version_that_it_replaces,
            one_of_many_racing_commits_wins,
            a_refused_batch_leaves_nothing,
            unique_aliases_keep_their_ask_and_message_aliases_move,
            one_of_many_racing_for_an_alias_wins,
            racing_asks_stop_at_max_open,
            a_retry_after_a_timeout_writes_once,
            a_commit_is_hinted,
            purging_takes_only_lapsed_records,
        );
        $crate::store_suite!(@cases $setup, lists:
            every_filter_pages_in_both_directions,
            a_cursor_outlives_changes_between_pages,
            asks_are_found_by_the_place_of_their_card,
        );
        $crate::store_suite!(@cases $setup, events:
            history_keeps_the_order_of_writing,
            events_resume_after_any_cursor,
            a_reader_misses_no_event_of_racing_writers,
            a_foreign_cursor_is_no_error,
        );
        $crate::store_suite!(@cases $setup, jobs:
            due_jobs_of_one_lane_are_claimed_earliest_first,
            jobs_merge_by_name_and_can_be_removed,
            a_lease_keeps_a_job_until_it_ends,
            racing_claims_never_share_a_job,
            a_retry_is_counted_until_the_job_is_put_again,
            a_job_put_during_its_run_runs_again,
            an_abandoned_job_comes_back_as_interrupted,
        );
    };
    (@cases $setup:path, $module:ident: $($case:ident,)+) => {
        $(
            #[tokio::test(flavor = "multi_thread", worker_threads = 2)]
            async fn $case() {
                let (_scratch, store) = $setup().await;
                let store: $crate::store_suite::samples::Shared = std::sync::Arc::new(store);
                $crate::store_suite::$module::$case(&store).await;
            }
        )+
    };
}
