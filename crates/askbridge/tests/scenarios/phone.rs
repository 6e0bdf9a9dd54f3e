//! How cards read on a phone.
