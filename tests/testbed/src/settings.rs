//! Settings that turn a quick test run into a long one.

use std::env;

/// The number in an environment variable, or `default` without one.
pub fn setting(variable: &str, default: u64) -> u64 {
    env::var(variable)
        .map_or(default, |value| value.parse().unwrap_or_else(|_| panic!("{variable} is not a number: {value}")))
}
