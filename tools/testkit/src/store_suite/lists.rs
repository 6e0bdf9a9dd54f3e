//! Listing asks.

use askbridge_core::{Ask, AskId, CardMessage, Delivery, Destination, Place, Role, Stamp, Status};
use askbridge_store::{Query, Stored};

use super::samples::*;

fn ids(asks: Vec<Stored<Ask>>) -> Vec<AskId> {
    asks.into_iter().map(|ask| ask.value.id).collect()
}

async fn every_page(store: &Shared, mut query: Query) -> Vec<AskId> {
    let mut all = Vec::new();
    loop {
        let page = ids(store.list(&query).await.unwrap());
        assert!(page.len() <= query.limit && page.iter().all(|id| !all.contains(id)));
        all.extend_from_slice(&page);
        if page.len() < query.limit {
            return all;
        }
        query.after = all.last().cloned();
    }
}

fn matches(query: &Query, ask: &Ask) -> bool {
    query.agent.as_ref().is_none_or(|agent| *agent == ask.agent)
        && query
            .bindings
            .as_ref()
            .is_none_or(|all| all.contains(&ask.binding))
        && (query.context.is_none() || query.context == ask.request.context)
        && query.status.is_none_or(|status| status == ask.status())
}

pub async fn every_filter_pages_in_both_directions(store: &Shared) {
    // These names start alike, and hold characters that are special in keys or in SQL patterns.
    let names = ["a", "a/b", "a%"];
    let mut asks = Vec::new();
    for number in 0..27 {
        let name = |place: u32| names[(number / place % 3) as usize].to_owned();
        let mut ask = ask(number);
        (ask.agent, ask.binding) = (name(1), name(3));
        ask.request.context = Some(name(9)).filter(|name| name != "a%");
        save(&**store, ask.clone()).await;
        if number % 2 == 1 {
            ask = settled(
                ask,
                [Status::Answered, Status::Expired][number as usize / 2 % 2],
                1,
            );
            save(&**store, ask.clone()).await;
        }
        asks.push(ask);
    }
    let bindings = [None, Some(&[][..]), Some(&["a"]), Some(&["a%", "a", "a"])];
    for choice in 0..96 {
        let query = Query {
            oldest_first: choice % 2 == 1,
            agent: (choice / 2 % 2 == 1).then(|| "a".to_owned()),
            context: (choice / 4 % 2 == 1).then(|| "a".to_owned()),
            bindings: bindings[choice / 8 % 4]
                .map(|all| all.iter().map(|b| (*b).to_owned()).collect()),
            status: [None, Some(Status::Pending), Some(Status::Answered)][choice / 32],
            limit: 4,
            ..Query::default()
        };
        let wanted = asks.iter().filter(|ask| matches(&query, ask));
        let mut wanted: Vec<AskId> = wanted.map(|ask| ask.id.clone()).collect();
        if !query.oldest_first {
            wanted.reverse();
        }
        assert_eq!(every_page(store, query.clone()).await, wanted, "{query:?}");
    }
}

pub async fn a_cursor_outlives_changes_between_pages(store: &Shared) {
    for number in 1..=4 {
        save(&**store, ask(number)).await;
    }
    let mut query = Query {
        status: Some(Status::Pending),
        limit: 2,
        ..Query::default()
    };
    assert_eq!(ids(store.list(&query).await.unwrap()), [4, 3].map(id));
    save(&**store, settled(ask(3), Status::Cancelled, 1)).await;
    save(&**store, ask(5)).await;
    query.after = Some(id(3));
    assert_eq!(ids(store.list(&query).await.unwrap()), [2, 1].map(id));
}

fn shown(number: u32, connection: &str, place: &Place) -> Ask {
    let to = Destination {
        connection: connection.into(),
        chat: "as configured".into(),
        thread: None,
        buttons: true,
    };
    let mut delivery = Delivery::new(to, place.clone(), false);
    delivery.messages.push(CardMessage {
        id: number.to_string(),
        place: place.clone(),
        role: Role::Main {
            turn: 0,
            question: 0,
        },
        stamp: Stamp::exact(at(0)),
        shows: Some(u64::MAX),
        gone: false,
    });
    Ask {
        deliveries: vec![delivery],
        ..ask(number)
    }
}

pub async fn asks_are_found_by_the_place_of_their_card(store: &Shared) {
    let chat = Place::chat("1");
    let topic = Place {
        thread: Some("7".into()),
        ..chat.clone()
    };
    for number in 1..=6 {
        save(&**store, shown(number, "tg", &chat)).await;
    }
    for (number, millis) in [(1, 300), (2, 99), (3, 100)] {
        save(
            &**store,
            settled(shown(number, "tg", &chat), Status::Expired, millis),
        )
        .await;
    }
    let mut unposted = shown(7, "tg", &chat);
    unposted.deliveries[0].messages.clear();
    let mut failed = Ask {
        id: id(10),
        ..unposted.clone()
    };
    failed.deliveries[0].state = askbridge_core::DeliveryState::Failed;
    for other in [
        unposted,
        failed,
        shown(8, "tg", &topic),
        shown(9, "work", &chat),
    ] {
        save(&**store, other).await;
    }
    let found = async |place: &Place, limit: usize| {
        ids(store.list_at("tg", place, at(100), limit).await.unwrap())
    };
    assert_eq!(found(&chat, 9).await, [4, 5, 6, 7, 1, 3].map(id));
    assert_eq!(found(&chat, 1).await, [4, 1].map(id));
    assert_eq!(found(&topic, 9).await, [id(8)]);
}
