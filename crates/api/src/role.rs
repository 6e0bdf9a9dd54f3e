//! The header with which a client says whose token it means to send. The bridge refuses any other
//! kind, so that an agent's program cannot act with a person's token that it inherited.

pub const HEADER: &str = "x-askbridge-role";
pub const AGENT: &str = "agent";
pub const PERSON: &str = "person";
/// The code of the problem that refuses the token.
pub const WRONG_ROLE: &str = "wrong_role";
