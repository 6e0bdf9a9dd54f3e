//! Jobs and their leases.

use std::time::Duration;

use askbridge_store::{Batch, DueJobs, Job, JobChange, Lane, TakenJob};

use super::samples::*;

const LEASE: Duration = Duration::from_millis(100);

async fn change(store: &Shared, jobs: impl IntoIterator<Item = JobChange>) {
    store
        .commit(Batch {
            jobs: jobs.into_iter().collect(),
            ..Batch::default()
        })
        .await
        .unwrap();
}

async fn put(store: &Shared, jobs: impl IntoIterator<Item = Job>) {
    change(store, jobs.into_iter().map(JobChange::Put)).await;
}

async fn take_jobs(store: &Shared, now: i64, limit: usize) -> DueJobs {
    store
        .take_jobs(&Lane::Timers, at(now), LEASE, limit)
        .await
        .unwrap()
}

async fn claim_sole(store: &Shared, now: i64) -> TakenJob {
    let [sole] = claim(store, now, 9).await.jobs.try_into().unwrap();
    sole
}

/// Nothing can be claimed at `now`, and the lane says to come back at `next`.
async fn assert_waits(store: &Shared, now: i64, next: Option<i64>) {
    let claim = claim(store, now, 9).await;
    assert_eq!((claim.jobs, claim.next_at), (vec![], next.map(at)));
}

fn jobs(claim: DueJobs) -> Vec<Job> {
    claim.jobs.into_iter().map(|taken| taken.job).collect()
}

pub async fn due_jobs_of_one_lane_are_claimed_earliest_first(store: &Shared) {
    let chat = Lane::Chat {
        connection: "tg".into(),
        chat: "1".into(),
    };
    let in_chat = Job {
        lane: chat.clone(),
        ..job(9, 0)
    };
    // Of two that are due together, the one that was put first goes first.
    put(
        store,
        [
            job(1, 30),
            job(3, 20),
            job(2, 20),
            job(4, 31),
            job(5, 9),
            in_chat.clone(),
        ],
    )
    .await;
    let lanes = store.lanes().await.unwrap();
    assert!(lanes.len() == 2 && lanes.contains(&chat) && lanes.contains(&Lane::Timers));
    assert_waits(store, 8, Some(9)).await;
    let first = claim(store, 30, 2).await;
    assert!(first.next_at.is_some_and(|next| next <= at(30)));
    assert_eq!(jobs(first), [job(5, 9), job(3, 20)]);
    assert_eq!(jobs(claim(store, 30, 9).await), [job(2, 20), job(1, 30)]);
    assert_waits(store, 30, Some(31)).await;
    assert_eq!(
        jobs(store.take_jobs(&chat, at(30), LEASE, 9).await.unwrap()),
        [in_chat]
    );
}

pub async fn jobs_merge_by_name_and_can_be_removed(store: &Shared) {
    put(store, [job(1, 5), job(1, 6), job(2, 5)]).await;
    put(store, [job(1, 7)]).await;
    change(
        store,
        [2, 3].map(|number| JobChange::Remove(job(number, 0).task)),
    )
    .await;
    let taken = claim_sole(store, 9).await;
    assert_eq!(taken.job, job(1, 7));
    // A retry does not bring back a job that was removed while it ran.
    change(store, [JobChange::Remove(job(1, 0).task)]).await;
    store.release(&taken, Some(at(10))).await.unwrap();
    assert_waits(store, 999, None).await;
    assert_eq!(store.lanes().await, Ok(vec![]));
}

pub async fn a_lease_keeps_a_job_until_it_ends(store: &Shared) {
    put(store, [job(1, 0)]).await;
    let first = claim_sole(store, 0).await;
    assert_waits(store, 99, Some(100)).await;
    let second = claim_sole(store, 100).await;
    assert_eq!((first.interrupted, second.interrupted), (false, true));
    // The first runner comes back late, and has no say any more.
    store.release(&first, None).await.unwrap();
    store.abandon(&first).await;
    assert_waits(store, 199, Some(200)).await;
    store.release(&second, None).await.unwrap();
    assert_waits(store, 999, None).await;
}

pub async fn racing_claims_never_share_a_job(store: &Shared) {
    let all: Vec<Job> = (0..20).map(|number| job(number, number.into())).collect();
    put(store, all.clone()).await;
    let claims = race(store, 8, |store, _| async move {
        jobs(claim(&store, 50, 2).await)
    });
    let mut taken = claims.await.concat();
    taken.extend(jobs(claim(store, 50, 99).await));
    taken.sort_by_key(|job| job.due);
    assert_eq!(taken, all);
}

pub async fn a_retry_is_counted_until_the_job_is_put_again(store: &Shared) {
    put(store, [job(1, 0)]).await;
    for attempts in 0..3 {
        let now = i64::from(attempts) * 10;
        let taken = claim_sole(store, now).await;
        assert_eq!((taken.attempts, taken.interrupted), (attempts, false));
        // The second release is a retry of one whose result was lost.
        for _ in 0..2 {
            store.release(&taken, Some(at(now + 10))).await.unwrap();
        }
        assert_waits(store, now + 9, Some(now + 10)).await;
    }
    put(store, [job(1, 0)]).await;
    assert_eq!(claim_sole(store, 0).await.attempts, 0);
}

pub async fn a_job_put_during_its_run_runs_again(store: &Shared) {
    put(store, [job(1, 0)]).await;
    let mut running = claim_sole(store, 0).await;
    for (due, retry_at) in [(1, None), (2, Some(at(999)))] {
        put(store, [job(1, due)]).await;
        assert_eq!(
            jobs(claim(store, 5, 9).await),
            [],
            "it would run twice at once"
        );
        store.release(&running, retry_at).await.unwrap();
        running = claim_sole(store, 5).await;
        assert_eq!(
            (&running.job, running.attempts, running.interrupted),
            (&job(1, due), 0, false)
        );
    }
}

pub async fn an_abandoned_job_comes_back_as_interrupted(store: &Shared) {
    put(store, [job(1, 0)]).await;
    store.abandon(&claim_sole(store, 0).await).await;
    // A put does not hide that the last run may have posted something.
    put(store, [job(1, 1)]).await;
    let again = claim_sole(store, 1).await;
    assert!(again.interrupted);
    store.release(&again, Some(at(2))).await.unwrap();
    assert!(!claim_sole(store, 2).await.interrupted);
}
