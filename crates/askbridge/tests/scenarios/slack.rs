//! What can go wrong only on Slack.
