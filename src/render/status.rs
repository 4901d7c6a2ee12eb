//! The text of `podfit status`.
