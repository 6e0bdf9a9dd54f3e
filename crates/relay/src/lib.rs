//! The adapter of askbridge for gateways without buttons.
