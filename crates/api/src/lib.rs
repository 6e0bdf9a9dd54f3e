//! The wire types of askbridge, and its tolerant input.
