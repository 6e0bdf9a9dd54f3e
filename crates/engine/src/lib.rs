//! Load, decide, commit: deliveries, timers and waiters of askbridge.
