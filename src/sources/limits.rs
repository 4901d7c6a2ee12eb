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
const MAX_TEXT_FROM_ALIASES: usize = 48 << 20;
/// YAML beyond this size is a dump, which kubectl writes in block style and without aliases.
pub const SMALL_YAML_BYTES: usize = 4 << 20;
const MAX_ALIASES_IN_LARGE_YAML: usize = 1000;
const MAX_ANCHOR_BYTES_IN_LARGE_YAML: usize = 64 << 10;

pub const INPUT_TOO_LARGE: &str = "it is larger than 8 GiB, the most that podfit reads";
pub const OBJECT_TOO_LARGE: &str = "an object in it takes more than 32 MiB, the most that podfit reads";
pub const FLOW_TOO_LARGE: &str = "it is one YAML document in flow style, and larger than 4 MiB, the most that podfit \
    reads of those. Save it with -o json or -o yaml";
const TOO_MUCH_FROM_ALIASES: &str = "its YAML aliases stand for more than 48 MiB, the most that podfit reads";
const TOO_MANY_ANCHORS: &str = "its YAML has too many anchors or aliases: of a file above 4 MiB, podfit reads 1,000 \
    aliases and 64 KiB of anchors in a document";
const TOO_DEEP: &str = "it is nested more than 128 deep, the most that podfit reads";
const TOO_MANY_ALIASES: &str = "its YAML aliases stand for more than 100,000 values, the most that podfit reads";

/// YAML as kubectl reads it. One document can be a whole cluster, so its size is bounded by [`Metered`] instead.
///
/// The parser copies what an alias stands for into a key or a merge before anything here sees it. In a small input its
/// own count of text bounds that. In a large one, only the number of aliases and the size of anchors can.
pub fn yaml_options(is_small: bool) -> Options {
    let text = if is_small { SMALL_YAML_BYTES + MAX_TEXT_FROM_ALIASES } else { usize::MAX };
    let aliases = if is_small { MAX_VALUES_FROM_ALIASES } else { MAX_ALIASES_IN_LARGE_YAML };
    let anchor_bytes = if is_small { MAX_TEXT_FROM_ALIASES } else { MAX_ANCHOR_BYTES_IN_LARGE_YAML };
    serde_saphyr::options! {
        budget: serde_saphyr::budget! {
            max_depth: MAX_NESTING,
            max_reader_input_bytes: None,
            max_events: usize::MAX,
            max_nodes: usize::MAX,
            max_documents: usize::MAX,
            max_total_scalar_bytes: text,
            max_aliases: aliases,
            max_recorded_anchor_bytes: anchor_bytes,
            max_recorded_anchor_events: MAX_VALUES_FROM_ALIASES,
            enforce_alias_anchor_ratio: false,
        },
        alias_limits: serde_saphyr::alias_limits! { max_total_replayed_events: MAX_VALUES_FROM_ALIASES },
        duplicate_keys: DuplicateKeyPolicy::PassThrough,
        non_finite_float_policy: NonFiniteFloatPolicy::AsString,
        legacy_octal_numbers: true,
        null_as_string: true,
        emit_comments: false,
        with_snippet: false,
    }
}

/// The parser's own words, unless it met one of the limits.
pub fn describe_yaml(error: &Error, is_small: bool) -> String {
    let limit = match error {
        Error::AliasError { error, .. } => return describe_yaml(error, is_small),
        Error::IOError { cause } => return cause.to_string(),
        Error::Budget { breach: BudgetBreach::Depth { .. }, .. } => TOO_DEEP,
        Error::Budget { breach: BudgetBreach::Aliases { .. } | BudgetBreach::RecordedAnchorBytes { .. }, .. }
            if !is_small =>
        {
            TOO_MANY_ANCHORS
        }
        Error::Budget {
            breach: BudgetBreach::ScalarBytes { .. } | BudgetBreach::RecordedAnchorBytes { .. }, ..
        } => TOO_MUCH_FROM_ALIASES,
        Error::Budget { breach: BudgetBreach::RecordedAnchorEvents { .. } | BudgetBreach::Aliases { .. }, .. }
        | Error::AliasReplayLimitExceeded { .. } => TOO_MANY_ALIASES,
        other => return describe(other),
    };
    error.location().map_or(limit.to_owned(), |place| format!("{limit}, at line {}", place.line()))
}

/// Neither parser has a variant for its limit on brackets, but both use these words.
pub fn describe(error: &impl ToString) -> String {
    error.to_string().replace("recursion limit exceeded", &format!("{TOO_DEEP},"))
}

thread_local! {
    /// Each input is parsed on a thread of its own.
    static METER: Meter = Meter::default();
}

#[derive(Default)]
struct Meter {
    read: Cell<u64>,
    read_since_object: Cell<usize>,
    text_built: Cell<u64>,
}

pub fn note_whole_object() {
    METER.with(|meter| meter.read_since_object.set(0));
}

/// Only aliases make more text than was read. Each object that they make may be small, and the sum still vast.
pub fn note_text(bytes: usize) -> Result<(), &'static str> {
    METER.with(|meter| {
        meter.text_built.update(|built| built + bytes as u64);
        let is_within = meter.text_built.get() <= meter.read.get() + MAX_TEXT_FROM_ALIASES as u64;
        if is_within { Ok(()) } else { Err(TOO_MUCH_FROM_ALIASES) }
    })
}

/// A reader that fails when the input, or the part of it since the last whole object, grows too large.
pub struct Metered<R>(pub R);

impl<R: Read> Read for Metered<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.0.read(buffer)?;
        METER.with(|Meter { read, read_since_object, .. }| {
            read.update(|bytes| bytes + count as u64);
            read_since_object.update(|bytes| bytes + count);
            if read.get() > MAX_INPUT_BYTES {
                return Err(io::Error::other(INPUT_TOO_LARGE));
            }
            if read_since_object.get() > MAX_OBJECT_BYTES {
                return Err(io::Error::other(OBJECT_TOO_LARGE));
            }
            Ok(count)
        })
    }
}
