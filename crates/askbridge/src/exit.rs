//! The exit codes of the commands. Scripts depend on their numbers.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Success = 0,
    Error = 1,
    Usage = 2,
    NoAnswer = 3,
    Undeliverable = 4,
    NotAsRequired = 5,
    Defaulted = 6,
}
