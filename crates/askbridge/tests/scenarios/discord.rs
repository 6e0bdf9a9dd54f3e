//! What can go wrong only on Discord.
