//! Adds the account of someone who sends an invitation's code.

use std::path::Path;
use std::sync::Arc;

use anyhow::Context;
use askbridge_core::Timestamp;
use askbridge_engine::{Admission, Claimant, InvitationClaim};
use tokio::sync::mpsc;

use super::reload::Reloader;
use crate::config::edit::Document;
use crate::config::edit::Section::People;
use crate::config::invitation::Invitation;
use crate::config::is_same_name;

/// Deals with one claimant at a time, until the engine stops.
pub async fn admit_each(reloader: Arc<Reloader>, mut claimants: mpsc::Receiver<Claimant>) {
    while let Some(claimant) = claimants.recv().await {
        let admission = admit(&reloader, &claimant).await.unwrap_or_else(|error| {
            tracing::error!("an invitation could not be used: {error:#}");
            Admission::NotSaved
        });
        claimant.reply.send(admission).ok();
    }
}

async fn admit(reloader: &Reloader, claimant: &Claimant) -> anyhow::Result<Admission> {
    let (file, claim) = (reloader.file().to_owned(), claimant.claim.clone());
    let admission = tokio::task::spawn_blocking(move || save(&file, &claim)).await??;
    if admission == Admission::Joined {
        tracing::info!(account = %claimant.claim.by.account, "an invitation was used");
        reloader
            .apply_file()
            .await
            .context("the account is saved, and works once the file loads")?;
    }
    Ok(admission)
}

fn save(file: &Path, claim: &InvitationClaim) -> anyhow::Result<Admission> {
    // Anyone can send a code, so the change is tried on a copy, and most never touch the file.
    match spend(&mut Document::read(file)?, claim)? {
        Admission::Joined | Admission::NotDirect => {
            Document::change(file, |config| spend(config, claim))
        }
        refused => Ok(refused),
    }
}

fn spend(config: &mut Document, claim: &InvitationClaim) -> anyhow::Result<Admission> {
    let (by, account) = (&claim.by, &claim.by.account);
    let owner = config.owner_of(&account.to_string());
    let is_shown = |invitation: &Invitation| {
        claim.code_hashes.contains(&invitation.code_sha256) && claim.at < invitation.expires
    };
    let is_usable = |invitation: &Invitation| {
        is_shown(invitation)
            && is_same_name(&invitation.connection, &account.connection)
            && invitation.only_for.iter().all(|user| *user == account.user)
    };
    let mut invited = Vec::new();
    let mut admission = Admission::Unknown;
    for id in config.names(People) {
        let mut person = config.entry(People, &id)?;
        let mut invitations = person.invitations();
        if by.direct && invitations.iter().any(is_usable) {
            invited.push(id);
        } else if !by.direct && invitations.iter().any(is_shown) {
            for invitation in invitations.iter_mut().filter(|i| is_shown(i)) {
                if is_same_name(&invitation.connection, &account.connection) {
                    invitation
                        .only_for
                        .get_or_insert_with(|| account.user.clone());
                } else {
                    // The sender's id means nothing on another connection. The entry stays, because a
                    // binding may name the direct chat of someone who has only been invited.
                    invitation.expires = Timestamp::EPOCH;
                }
            }
            person.set_invitations(&invitations);
            admission = Admission::NotDirect;
        }
    }
    match &invited[..] {
        [] => Ok(admission),
        [_, _, ..] => Ok(Admission::SeveralPeople),
        [id] if owner.is_some_and(|owner| owner != *id) => Ok(Admission::AccountTaken),
        [id] => {
            let mut person = config.entry(People, id)?;
            let mut left = person.invitations();
            left.retain(|invitation| !is_usable(invitation));
            person.add_account(account, by.name.as_deref());
            person.set_invitations(&left);
            Ok(Admission::Joined)
        }
    }
}
