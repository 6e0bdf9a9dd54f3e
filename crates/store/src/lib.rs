//! The store trait of askbridge, and its sled back end.
