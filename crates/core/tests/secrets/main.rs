//! Finding and masking secrets.

mod acting;
mod corpus;
mod files;
