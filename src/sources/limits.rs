//! How much input is read. A dump of 150,000 pods takes 1 to 3 GiB, and the API server stores no object above 1.5 MiB.

use std::{
    cell::Cell,
    io::{self, Read},
};

use serde_saphyr::{DuplicateKeyPolicy, Error, NonFiniteFloatPolicy, Options, budget::BudgetBreach};

pub const MAX_INPUT_BYTES: u64 = 8 << 30;
pub const MAX_OBJECT_BYTES: usize = 32 << 20;
/// serde_json has the same limit.
const MAX_NESTING: usize = 128;
const MAX_VALUES_FROM_ALIASES: usize = 100_000;

pub const INPUT_TOO_LARGE: &str = "it is larger than 8 GiB, the most that podfit reads";
pub const OBJECT_TOO_LARGE: &str = "an object in it is larger than 32 MiB, the most that podfit reads";
const TOO_DEEP: &str = "it is nested more than 128 deep, the most that podfit reads";
const TOO_MANY_ALIASES: &str = "its YAML aliases stand for more than 100,000 values, the most that podfit reads";

/// YAML as kubectl reads it. One document can be a whole cluster, so its size is bounded by [`Metered`] instead.
pub fn yaml_options() -> Options {
    serde_saphyr::options! {
        budget: serde_saphyr::budget! {
            max_depth: MAX_NESTING,
            max_reader_input_bytes: None,
            max_events: usize::MAX,
            max_nodes: usize::MAX,
            max_documents: usize::MAX,
            max_total_scalar_bytes: usize::try_from(MAX_INPUT_BYTES).unwrap_or(usize::MAX),
            max_recorded_anchor_events: MAX_VALUES_FROM_ALIASES,
            enforce_alias_anchor_ratio: false,
        },
        alias_limits: serde_saphyr::alias_limits! { max_total_replayed_events: MAX_VALUES_FROM_ALIASES },
        duplicate_keys: DuplicateKeyPolicy::PassThrough,
        non_finite_float_policy: NonFiniteFloatPolicy::AsString,
        null_as_string: true,
        emit_comments: false,
        with_snippet: false,
    }
}

/// The parser's own words, unless it met one of the limits.
pub fn describe_yaml(error: &Error) -> String {
    let limit = match error {
        Error::AliasError { error, .. } => return describe_yaml(error),
        Error::IOError { cause } => return cause.to_string(),
        Error::Budget { breach: BudgetBreach::Depth { .. }, .. } => TOO_DEEP,
        Error::Budget { breach: BudgetBreach::RecordedAnchorEvents { .. }, .. }
        | Error::AliasReplayLimitExceeded { .. } => TOO_MANY_ALIASES,
        other => return describe(other),
    };
    error.location().map_or(limit.to_owned(), |place| format!("{limit}, at line {}", place.line()))
}

/// Neither parser has a variant for its limit on brackets, but both use these words.
pub fn describe(error: &impl ToString) -> String {
    error.to_string().replace("recursion limit exceeded", &format!("{TOO_DEEP},"))
}

/// A reader that fails when the input, or the part of it since the last whole object, grows too large.
pub struct Metered<'a, R> {
    input: R,
    total: u64,
    since_object: &'a Cell<usize>,
}

impl<'a, R> Metered<'a, R> {
    /// The caller resets `since_object` after each object.
    pub fn new(input: R, since_object: &'a Cell<usize>) -> Self {
        Self { input, total: 0, since_object }
    }
}

impl<R: Read> Read for Metered<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.input.read(buffer)?;
        self.total += count as u64;
        self.since_object.update(|bytes| bytes + count);
        match () {
            () if self.total > MAX_INPUT_BYTES => Err(io::Error::other(INPUT_TOO_LARGE)),
            () if self.since_object.get() > MAX_OBJECT_BYTES => Err(io::Error::other(OBJECT_TOO_LARGE)),
            () => Ok(count),
        }
    }
}
