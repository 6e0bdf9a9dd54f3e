//! Fitting a request to its binding: who is asked, where and when, and how many must agree.

use askbridge_api::Mistake;
use askbridge_core::{
    Ask, Binding, Delayed, Delivery, Destination, Directory, Outcome, Responder, Status, Threading,
};

use super::Asks;

impl Asks {
    /// Finishes a new ask's frozen policy and gives it its deliveries, or says why it cannot be answered.
    pub(super) fn fit_to_binding(
        &self,
        ask: &mut Ask,
        binding: &Binding,
        directory: &Directory,
    ) -> Result<(), Vec<Mistake>> {
        let expects_answer = ask.expects_answer();
        let policy = &mut ask.policy;
        policy.undo = policy.undo.max(ask.request.undo.unwrap_or_default());
        if !expects_answer {
            (policy.remind_every, policy.escalate, policy.mention) = (None, Vec::new(), Vec::new());
        }
        if !ask.is_notification() {
            if directory.is_short_of_responders(binding) {
                let detail = "is short of responders; an admin must add one, or lower its quorum";
                return Err(vec![Mistake::new("/binding", detail)]);
            }
            self.set_targets(ask, binding, directory)?;
            return set_delay(ask);
        }
        (ask.policy.quorum, ask.expires_at) = (1, None);
        self.set_targets(ask, binding, directory)?;
        ask.outcome = Some(Outcome::new(Status::Notified, ask.created_at));
        for delivery in &mut ask.deliveries {
            (delivery.numbered, delivery.threading) = (true, Threading::Alone);
        }
        if ask.deliveries.is_empty() {
            let warning = "/binding: posts in no chat, so nobody is told; give it a `to`";
            ask.request.warnings.push(warning.to_owned());
        }
        Ok(())
    }

    fn set_targets(
        &self,
        ask: &mut Ask,
        binding: &Binding,
        directory: &Directory,
    ) -> Result<(), Vec<Mistake>> {
        let mut mistakes = check_addressees(ask);
        let mut to: Vec<&Destination> = binding.to.iter().collect();
        let first: Vec<Responder> = ask.responders().cloned().collect();
        if !ask.request.to.is_empty() {
            to.retain(|to| reaches(directory, to, &first));
        }
        if mistakes.is_empty() {
            mistakes = set_quorum(ask, &to, directory);
        }
        if !mistakes.is_empty() {
            return Err(mistakes);
        }
        if to.is_empty() && !binding.to.is_empty() {
            let warning = "/to: none of the binding's chats reaches them, so it waits in the inbox";
            ask.request.warnings.push(warning.to_owned());
        }
        let policy = ask.policy.clone();
        let threads = policy.thread_by_context && ask.request.context.is_some();
        let deliver = |to: &Destination, mention: &[Responder]| Delivery {
            mentions: directory.mentions(mention, to),
            threading: if threads {
                Threading::Wanted
            } else {
                Threading::Alone
            },
            ..self.connections.delivery_to(to)
        };
        let mention = if ask.request.to.is_empty() {
            &policy.mention
        } else {
            &first
        };
        let left_out = binding.to.iter().filter(|other| !to.contains(other));
        ask.spare = left_out.map(|to| deliver(to, &[])).collect();
        ask.deliveries = to.into_iter().map(|to| deliver(to, mention)).collect();
        ask.chase.reserve = policy
            .escalate
            .iter()
            .map(|step| {
                step.to
                    .iter()
                    .map(|to| deliver(to, &step.responders))
                    .collect()
            })
            .collect();
        Ok(())
    }
}

/// Holds a new ask's cards back for its delay, which must end before its deadline.
fn set_delay(ask: &mut Ask) -> Result<(), Vec<Mistake>> {
    let delay = ask.request.delay.unwrap_or(ask.policy.delay);
    let until = ask.created_at + delay;
    if delay.is_zero() {
        return Ok(());
    }
    if !ask.is_overdue(until) {
        let deliveries = std::mem::take(&mut ask.deliveries);
        ask.delayed = Some(Delayed { until, deliveries });
    } else if ask.request.delay.is_some() {
        let detail = "must be shorter than the deadline; shorten it, or lengthen `timeout_seconds`";
        return Err(vec![Mistake::new("/delay_seconds", detail)]);
    } else {
        let warning =
            "/timeout_seconds: is within the binding's `delay`, so the cards are posted at once";
        ask.request.warnings.push(warning.to_owned());
    }
    Ok(())
}

/// Respells each name in `to` as the binding has it. An agent may narrow the responders, never
/// widen them.
fn check_addressees(ask: &mut Ask) -> Vec<Mistake> {
    let listed = ask
        .policy
        .responders
        .iter()
        .filter(|r| **r != Responder::Anyone);
    let listed: Vec<String> = listed.map(Responder::to_string).collect();
    let mut mistakes = Vec::new();
    for (index, name) in ask.request.to.iter_mut().enumerate() {
        match listed
            .iter()
            .find(|known| known.to_lowercase() == name.trim().to_lowercase())
        {
            Some(known) => name.clone_from(known),
            None => mistakes.push(Mistake::new(
                format!("/to/{index}"),
                format!(
                    "must be one of the responders that the binding names: [{}]",
                    listed.join(", ")
                ),
            )),
        }
    }
    mistakes
}

/// Whether a destination can reach one of `responders`: it is a shared chat, or their direct chat.
fn reaches(directory: &Directory, to: &Destination, responders: &[Responder]) -> bool {
    directory.direct_chat_account(to).is_none_or(|account| {
        let reader = directory.actor_for_account(account.clone(), None);
        // Who is in a group is known only when they press.
        responders
            .iter()
            .any(|r| r.covers(&reader) || matches!(r, Responder::Group(_)))
    })
}

fn set_quorum(ask: &mut Ask, to: &[&Destination], directory: &Directory) -> Vec<Mistake> {
    let least = ask.policy.quorum;
    let quorum = ask.request.quorum.unwrap_or(least);
    let policy = &ask.policy;
    let responders: Vec<&Responder> = ask
        .responders()
        .chain(policy.escalated_to(usize::MAX))
        .collect();
    let later = policy.escalate.iter().flat_map(|step| &step.to);
    let to: Vec<&Destination> = to.iter().copied().chain(later).collect();
    let mut mistakes = Vec::new();
    if quorum < least {
        let detail = format!("is below the binding's; give {least} or more, or leave it out");
        mistakes.push(Mistake::new("/quorum", detail));
    } else if quorum > 1
        && let voters = directory.count_voters(&responders, &to, policy)
        && voters < quorum
    {
        let pointer = if quorum > least { "/quorum" } else { "/to" };
        let detail = format!(
            "needs {quorum} people to agree, and only {voters} could vote; ask more, or need fewer"
        );
        mistakes.push(Mistake::new(pointer, detail));
    }
    if to.is_empty() && !policy.inbox && !ask.request.to.is_empty() {
        mistakes.push(Mistake::new(
            "/to",
            "names nobody whom the binding's chats reach",
        ));
    }
    if quorum.max(least) > 1 {
        match &mut ask.request.questions[..] {
            [question] if !question.multi_select && !question.options.is_empty() => {
                question.allow_other = false;
            }
            _ => mistakes.push(Mistake::new(
                "/questions",
                "must be one single-choice question with options, since several people must agree",
            )),
        }
    }
    ask.policy.quorum = quorum;
    mistakes
}
