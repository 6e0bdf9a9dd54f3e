//! The server's roles and members.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::state::{BOT, GUILD, State, member_json, merged};

#[derive(Default)]
pub struct Server {
    /// Who has each role.
    pub roles: BTreeMap<u64, Vec<u64>>,
}

impl State {
    pub fn servers_json(&self) -> Value {
        json!([{"id": GUILD.to_string(), "name": "Team", "owner": false, "features": []}])
    }

    /// Every user of the stand-in is a member.
    pub fn member_json(&self, user: u64) -> Option<Value> {
        let held = self
            .server
            .roles
            .iter()
            .filter(|(_, who)| who.contains(&user));
        let roles: Vec<_> = held.map(|(role, _)| role.to_string()).collect();
        let particular = json!({"user": self.user_json(user), "roles": roles});
        (user == BOT || self.names.contains_key(&user)).then(|| merged(member_json(), particular))
    }
}
