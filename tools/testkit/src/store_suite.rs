//! The contract that every store passes.
//!
//! Cases use only the [`Store`](askbridge_store::Store) trait. They read no clock, and assume
//! nothing about the values of versions, cursors and tickets.

pub mod commits;
pub mod events;
pub mod first_release;
pub mod gaps;
pub mod jobs;
pub mod lists;
pub mod removal;
pub mod samples;

use futures::future::LocalBoxFuture;

pub type Case = for<'a> fn(&'a samples::Shared) -> LocalBoxFuture<'a, ()>;

/// Every case by name, for a store that `cargo test` cannot set up. Each case needs an empty store.
pub const CASES: &[(&str, Case)] = crate::store_suite!(@all list);

/// Makes one test of each case, given `async fn setup() -> (impl Sized, impl Store)`.
/// The store must be empty. The other value is dropped after it, to clear up.
#[macro_export]
macro_rules! store_suite {
    (@all $then:ident $($setup:path)?) => {
        $crate::store_suite! { @$then $($setup)?;
            commits::every_kind_of_record_comes_back_as_it_was_written,
            commits::a_write_must_name_the_version_that_it_replaces,
            commits::one_of_many_racing_commits_wins,
            commits::a_refused_batch_leaves_nothing,
            commits::unique_aliases_keep_their_ask_and_message_aliases_move,
            commits::one_of_many_racing_for_an_alias_wins,
            commits::racing_asks_stop_at_max_open,
            commits::a_retry_after_a_timeout_writes_once,
            commits::a_commit_sends_wakeups,
            commits::purging_takes_only_lapsed_records,
            removal::open_asks_are_counted,
            removal::a_removed_ask_takes_all_that_is_its_own,
            lists::every_filter_pages_in_both_directions,
            lists::a_cursor_outlives_changes_between_pages,
            lists::asks_are_found_by_the_place_of_their_card,
            events::history_keeps_the_order_of_writing,
            events::events_resume_after_any_cursor,
            events::a_reader_misses_no_event_of_racing_writers,
            events::a_foreign_cursor_is_no_error,
            events::old_events_are_purged_and_cursors_stay_good,
            jobs::due_jobs_of_one_lane_are_taken_earliest_first,
            jobs::due_jobs_of_high_priority_go_first,
            jobs::a_retry_keeps_its_priority_and_waits_for_its_time,
            jobs::a_put_replaces_the_priority_of_a_job,
            jobs::jobs_merge_by_name_and_can_be_removed,
            jobs::a_lease_keeps_a_job_until_it_ends,
            jobs::racing_takers_never_share_a_job,
            jobs::a_retry_is_counted_until_the_job_is_put_again,
            jobs::a_job_put_during_its_run_runs_again,
            jobs::an_abandoned_job_comes_back_as_interrupted,
        }
    };
    (@list; $($module:ident::$case:ident,)+) => {
        &[$((stringify!($case), |store| Box::pin($module::$case(store))),)+]
    };
    (@tests $setup:path; $($module:ident::$case:ident,)+) => {
        $(
            #[tokio::test(flavor = "multi_thread", worker_threads = 2)]
            async fn $case() {
                let (_scratch, store) = $setup().await;
                let store: $crate::store_suite::samples::Shared = std::sync::Arc::new(store);
                $crate::store_suite::$module::$case(&store).await;
            }
        )+
    };
    ($setup:path) => {
        $crate::store_suite!(@all tests $setup);
    };
}
