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

async fn take_sole(store: &Shared, now: i64) -> TakenJob {
    let [sole] = take_jobs(store, now, 9).await.jobs.try_into().unwrap();
    sole
}

/// Asserts that no job can be taken at `now`, and that the lane says to look again at `next`.
async fn assert_waits(store: &Shared, now: i64, next: Option<i64>) {
    let due_jobs = take_jobs(store, now, 9).await;
    assert_eq!((due_jobs.jobs, due_jobs.next_at), (vec![], next.map(at)));
}

fn jobs(due_jobs: DueJobs) -> Vec<Job> {
    due_jobs.jobs.into_iter().map(|taken| taken.job).collect()
}

pub async fn due_jobs_of_one_lane_are_taken_earliest_first(store: &Shared) {
    let chat = Lane::Chat {
        connection: "tg".into(),
        chat: "1".into(),
        agent: Some("deployer".into()),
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
    let first = take_jobs(store, 30, 2).await;
    assert!(first.next_at.is_some_and(|next| next <= at(30)) && !first.awaits_lease);
    assert_eq!(jobs(first), [job(5, 9), job(3, 20)]);
    assert_eq!(
        jobs(take_jobs(store, 30, 9).await),
        [job(2, 20), job(1, 30)]
    );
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
    let taken = take_sole(store, 9).await;
    assert_eq!(taken.job, job(1, 7));
    // A retry does not bring back a job that was removed while it ran.
    change(store, [JobChange::Remove(job(1, 0).task)]).await;
    store.release(&taken, Some(at(10))).await.unwrap();
    assert_waits(store, 999, None).await;
    assert_eq!(store.lanes().await, Ok(vec![]));
}

pub async fn a_lease_keeps_a_job_until_it_ends(store: &Shared) {
    put(store, [job(1, 0)]).await;
    let first = take_sole(store, 0).await;
    assert_waits(store, 99, Some(100)).await;
    assert!(take_jobs(store, 99, 9).await.awaits_lease);
    let second = take_sole(store, 100).await;
    assert_eq!((first.interrupted, second.interrupted), (false, true));
    // The first runner comes back late, and can no longer change the job.
    store.release(&first, None).await.unwrap();
    store.abandon(&first).await;
    assert_waits(store, 199, Some(200)).await;
    store.release(&second, None).await.unwrap();
    assert_waits(store, 999, None).await;
}

pub async fn racing_takers_never_share_a_job(store: &Shared) {
    let all: Vec<Job> = (0..20).map(|number| job(number, number.into())).collect();
    put(store, all.clone()).await;
    let takers = race(store, 8, |store, _| async move {
        jobs(take_jobs(&store, 50, 2).await)
    });
    let mut taken = takers.await.concat();
    taken.extend(jobs(take_jobs(store, 50, 99).await));
    taken.sort_by_key(|job| job.due);
    assert_eq!(taken, all);
}

pub async fn a_retry_is_counted_until_the_job_is_put_again(store: &Shared) {
    put(store, [job(1, 0)]).await;
    for attempts in 0..3 {
        let now = i64::from(attempts) * 10;
        let taken = take_sole(store, now).await;
        assert_eq!((taken.attempts, taken.interrupted), (attempts, false));
        // The second release is a retry of one whose result was lost.
        for _ in 0..2 {
            store.release(&taken, Some(at(now + 10))).await.unwrap();
        }
        assert_waits(store, now + 9, Some(now + 10)).await;
    }
    put(store, [job(1, 0)]).await;
    assert_eq!(take_sole(store, 0).await.attempts, 0);
}

pub async fn a_job_put_during_its_run_runs_again(store: &Shared) {
    put(store, [job(1, 0)]).await;
    let mut running = take_sole(store, 0).await;
    for (due, retry_at) in [(1, None), (2, Some(at(999)))] {
        put(store, [job(1, due)]).await;
        assert_eq!(
            jobs(take_jobs(store, 5, 9).await),
            [],
            "it would run twice at once"
        );
        store.release(&running, retry_at).await.unwrap();
        running = take_sole(store, 5).await;
        assert_eq!(
            (&running.job, running.attempts, running.interrupted),
            (&job(1, due), 0, false)
        );
    }
}

pub async fn an_abandoned_job_comes_back_as_interrupted(store: &Shared) {
    put(store, [job(1, 0)]).await;
    store.abandon(&take_sole(store, 0).await).await;
    // A put does not hide that the last run may have posted something.
    put(store, [job(1, 1)]).await;
    let again = take_sole(store, 1).await;
    assert!(again.interrupted);
    store.release(&again, Some(at(2))).await.unwrap();
    assert!(!take_sole(store, 2).await.interrupted);
}

pub async fn due_jobs_of_high_priority_go_first(store: &Shared) {
    put(
        store,
        [
            job(1, 1),
            job(2, 2),
            high_job(3, 20),
            high_job(4, 10),
            high_job(5, 31),
            job(6, 40),
        ],
    )
    .await;
    assert_eq!(store.lanes().await, Ok(vec![Lane::Timers]));
    assert_waits(store, 0, Some(1)).await;
    let first = take_jobs(store, 30, 1).await;
    assert_eq!(first.next_at, Some(at(1)));
    assert_eq!(jobs(first), [high_job(4, 10)]);
    assert_eq!(
        jobs(take_jobs(store, 30, 2).await),
        [high_job(3, 20), job(1, 1)]
    );
    // A high job that is not due yet neither runs nor holds up a normal one.
    assert_eq!(take_sole(store, 30).await.job, job(2, 2));
    assert_waits(store, 30, Some(31)).await;
}

pub async fn a_retry_keeps_its_priority_and_waits_for_its_time(store: &Shared) {
    put(store, [high_job(1, 0)]).await;
    let taken = take_sole(store, 0).await;
    assert_waits(store, 99, Some(100)).await;
    store.release(&taken, Some(at(10))).await.unwrap();
    assert_eq!(store.lanes().await, Ok(vec![Lane::Timers]));
    assert_waits(store, 9, Some(10)).await;
    put(store, [job(2, 0)]).await;
    assert_eq!(
        jobs(take_jobs(store, 10, 9).await),
        [high_job(1, 10), job(2, 0)]
    );
}

pub async fn a_put_replaces_the_priority_of_a_job(store: &Shared) {
    put(store, [job(1, 0)]).await;
    let mut running = take_sole(store, 0).await;
    for replacement in [high_job(1, 1), job(1, 2), high_job(1, 3)] {
        put(store, [replacement.clone()]).await;
        // The lease stays in force, or the job would run twice at once.
        assert_eq!(jobs(take_jobs(store, 5, 9).await), []);
        store.release(&running, None).await.unwrap();
        running = take_sole(store, 5).await;
        assert_eq!(running.job, replacement);
    }
    change(store, [JobChange::Remove(running.job.task)]).await;
    assert_waits(store, 999, None).await;
    assert_eq!(store.lanes().await, Ok(vec![]));
}
