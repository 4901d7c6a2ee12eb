//! Splits JSON or YAML into single objects as it is read, so that a List is never held whole.
//!
//! serde-saphyr takes no seed for a stream of documents. So the parser has a thread to itself, and finds the channel
//! for its pieces in a thread-local. Parsing and decoding overlap that way, too.

mod formats;

use std::{
    cell::{Cell, OnceCell},
    fmt,
    io::{self, BufRead, BufReader, Read},
    mem,
    sync::mpsc::{self, SyncSender},
    thread,
};

use encoding_rs_io::DecodeReaderBytesBuilder;
use serde::de::{self, Deserialize, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value, value::RawValue};

use self::formats::{ends_in_flow_document, is_archive, is_json, output_for_people};
use super::{
    limits::{FLOW_TOO_LARGE, Metered, SMALL_YAML_BYTES, describe, describe_yaml, note_whole_object, yaml_options},
    values::Bounded,
};

const PIECES_IN_FLIGHT: usize = 64;
/// The parsers recurse once for each level of nesting, with large frames in a debug build.
const PARSER_STACK_BYTES: usize = 64 << 20;
pub const BUFFER_BYTES: usize = 64 << 10;
/// Enough to tell JSON from YAML.
const HEAD_BYTES: u64 = 1024;
/// An item up to this size cannot pass the limit on an object, whatever is made of it.
const SMALL_ITEM_BYTES: usize = 128 << 10;

pub type Fields = Map<String, Value>;

pub enum Piece {
    /// A document without `items`.
    Object(Fields),
    /// The fields that came before `items`. kubectl prints `kind` after them.
    ListStart(Fields),
    Item(Item),
    /// All the list's fields but `items`.
    ListEnd(Fields),
}

pub enum Item {
    /// Most of a dump is never read, and skipping text is many times faster than building values from it.
    Json(Box<RawValue>),
    Built(Value),
}

impl Item {
    pub fn into_value(self) -> Result<Value, Fault> {
        match self {
            Self::Json(json) => serde_json::from_str(json.get()).map_err(|error| Fault(describe_in_item(&error))),
            Self::Built(value) => Ok(value),
        }
    }
}

fn describe_in_item(error: &serde_json::Error) -> String {
    format!("{} of an item", describe(error))
}

/// What is wrong with an input, and where in it.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Fault(pub(super) String);

impl From<io::Error> for Fault {
    fn from(error: io::Error) -> Self {
        Self(error.to_string())
    }
}

thread_local! {
    static PIECES: OnceCell<SyncSender<Piece>> = const { OnceCell::new() };
}

/// PowerShell redirects a command's output as UTF-16, with a byte order mark.
pub fn as_utf8(input: impl Read + Send) -> impl Read + Send {
    DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(input)
}

/// `text` is UTF-8.
pub fn split(mut text: impl Read + Send, mut take: impl FnMut(Piece) -> Result<(), Fault>) -> Result<(), Fault> {
    let mut head = Vec::new();
    text.by_ref().take(HEAD_BYTES).read_to_end(&mut head)?;
    if is_archive(&head) {
        return Err(Fault("it is an archive, or compressed. Unpack it first, and name the folder or the file".into()));
    }
    let opening = String::from_utf8_lossy(&head);
    let is_json = is_json(&opening);
    let text = Metered(head.as_slice().chain(text));
    let outcome = thread::scope(|scope| {
        let (sender, pieces) = mpsc::sync_channel(PIECES_IN_FLIGHT);
        let parser = thread::Builder::new().stack_size(PARSER_STACK_BYTES).spawn_scoped(scope, move || {
            PIECES.with(|pieces| drop(pieces.set(sender)));
            if is_json { parse_json(text) } else { parse_yaml(text) }
        })?;
        pieces.into_iter().try_for_each(&mut take)?;
        parser.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    });
    outcome.map_err(|fault| output_for_people(&opening).map_or(fault, Fault))
}

/// YAML may open with a document that is written as JSON.
fn parse_json(text: impl Read) -> Result<(), Fault> {
    let mut json = UntilYaml { input: BufReader::with_capacity(BUFFER_BYTES, text), lines: 0, is_at_line_start: true };
    let documents = serde_json::Deserializer::from_reader(BufReader::with_capacity(BUFFER_BYTES, &mut json));
    for document in documents.into_iter::<Document<true>>() {
        match document {
            Ok(_) => {}
            Err(error) if error.is_eof() => {
                return Err(Fault(format!("it is cut off: the JSON ends early, at line {}", error.line())));
            }
            Err(error) => return Err(Fault(describe(&error))),
        }
    }
    if json.input.fill_buf()?.is_empty() {
        return Ok(());
    }
    // The empty lines keep the numbers in a fault right.
    parse_yaml(io::repeat(b'\n').take(json.lines).chain(json.input))
}

/// Ends before a line that starts as no JSON does: a separator of documents, or a comment.
struct UntilYaml<R> {
    input: R,
    lines: u64,
    is_at_line_start: bool,
}

impl<R: BufRead> Read for UntilYaml<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let rest = self.input.fill_buf()?;
        if self.is_at_line_start && matches!(rest.first(), Some(b'-' | b'#')) {
            return Ok(0);
        }
        let mut line = rest.split_inclusive(|byte| *byte == b'\n').next().unwrap_or_default();
        let count = line.read(buffer)?;
        self.input.consume(count);
        self.is_at_line_start = buffer[..count].ends_with(b"\n");
        self.lines += u64::from(self.is_at_line_start);
        Ok(count)
    }
}

fn parse_yaml(mut text: impl Read) -> Result<(), Fault> {
    let mut head = Vec::new();
    let is_small = text.by_ref().take(SMALL_YAML_BYTES as u64 + 1).read_to_end(&mut head)? <= SMALL_YAML_BYTES;
    if !is_small && ends_in_flow_document(&String::from_utf8_lossy(&head)) {
        return Err(Fault(FLOW_TOO_LARGE.to_owned()));
    }
    let mut text = BufReader::with_capacity(BUFFER_BYTES, head.as_slice().chain(text));
    let mut documents = serde_saphyr::read_with_options::<_, Document<false>>(&mut text, yaml_options(is_small));
    documents.try_for_each(|document| document.map(drop)).map_err(|error| Fault(describe_yaml(&error, is_small)))
}

fn emit<E: de::Error>(piece: Piece) -> Result<(), E> {
    note_whole_object();
    let is_sent = PIECES.with(|pieces| pieces.get().is_some_and(|pieces| pieces.send(piece).is_ok()));
    if is_sent { Ok(()) } else { Err(E::custom("the reader has stopped")) }
}

/// Deserializing it emits its pieces.
struct Document<const IS_JSON: bool>;

impl<'de, const IS_JSON: bool> Deserialize<'de> for Document<IS_JSON> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_any(Self)
    }
}

impl<'de, const IS_JSON: bool> Visitor<'de> for Document<IS_JSON> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a Kubernetes object")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Self, E> {
        let start: String = text.chars().take(40).collect();
        Err(E::custom(format!("expected a Kubernetes object, found the text {start:?}")))
    }

    /// A bare array, as `jq .items` prints it.
    fn visit_seq<A: SeqAccess<'de>>(self, elements: A) -> Result<Self, A::Error> {
        Items { is_json: IS_JSON }.visit_seq(elements).map(|()| self)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Self, A::Error> {
        let whole = |fields, is_list| if is_list { Piece::ListEnd(fields) } else { Piece::Object(fields) };
        let mut fields = Fields::new();
        let mut is_list = false;
        let size = Cell::new(0);
        while let Some(key) = entries.next_key::<String>()? {
            // `kubectl get -o yaml >> file` puts no `---` between one document and the next.
            if key == "apiVersion" && fields.contains_key(&key) {
                emit(whole(mem::take(&mut fields), mem::take(&mut is_list)))?;
                size.set(0);
            }
            if key == "items" {
                is_list = true;
                emit(Piece::ListStart(fields.clone()))?;
                entries.next_value_seed(Items { is_json: IS_JSON })?;
            } else {
                fields.insert(key, entries.next_value_seed(Bounded(&size))?);
            }
        }
        emit(whole(fields, is_list)).map(|()| self)
    }
}

struct Items {
    is_json: bool,
}

impl<'de> DeserializeSeed<'de> for Items {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, from: D) -> Result<(), D::Error> {
        from.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Items {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a list of Kubernetes objects")
    }

    fn visit_unit<E>(self) -> Result<(), E> {
        Ok(())
    }

    fn visit_none<E>(self) -> Result<(), E> {
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut elements: A) -> Result<(), A::Error> {
        while let Some(item) = self.next_of(&mut elements)? {
            emit(Piece::Item(item))?;
        }
        Ok(())
    }
}

impl Items {
    fn next_of<'de, A: SeqAccess<'de>>(&self, elements: &mut A) -> Result<Option<Item>, A::Error> {
        let size = Cell::new(0);
        if !self.is_json {
            return Ok(elements.next_element_seed(Bounded(&size))?.map(Item::Built));
        }
        let Some(json) = elements.next_element::<Box<RawValue>>()? else { return Ok(None) };
        if json.get().len() <= SMALL_ITEM_BYTES {
            return Ok(Some(Item::Json(json)));
        }
        let value = Bounded(&size).deserialize(&*json).map_err(|error| de::Error::custom(describe_in_item(&error)))?;
        Ok(Some(Item::Built(value)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn refusal(text: &str) -> String {
        split(text.as_bytes(), |_| Ok(())).unwrap_err().0
    }

    #[test]
    fn aliases_of_a_long_text_are_refused_wherever_they_stand() {
        let (anchor, aliases) = (format!("text: &a {}\n", "x".repeat(200_000)), "*a,".repeat(20_000));
        let in_items = format!("{anchor}items:\n{}", "- {metadata: {name: *a}}\n".repeat(20_000));
        let in_documents = format!("{anchor}list: [{}]\n---\n", "*a,".repeat(140)).repeat(3);
        for text in
            [in_items, in_documents, format!("{anchor}? [{aliases}]\n: x"), format!("{anchor}<<: {{a: [{aliases}]}}")]
        {
            assert!(refusal(&text).contains("aliases stand for more than 48 MiB"), "{}", refusal(&text));
        }
        let padded = format!("{anchor}? [{aliases}]\n: x\n#{}", " ".repeat(SMALL_YAML_BYTES));
        assert!(refusal(&padded).contains("64 KiB of anchors"), "{}", refusal(&padded));
    }

    #[test]
    fn flow_style_is_read_only_while_it_is_small() {
        let list = |count| format!("# saved\n---\n{{\n  items: [{}]}}", "{kind: Node},".repeat(count));
        assert!(split(list(10).as_bytes(), |_| Ok(())).is_ok());
        assert!(refusal(&list(400_000)).contains("flow style"));
    }

    #[test]
    fn small_maps_count_for_the_room_that_they_take() {
        let text = format!(r#"{{"kind": "Report", "rows": [{}{{}}]}}"#, "{},".repeat(70_000));
        assert!(refusal(&text).contains("32 MiB"));
        assert!(refusal(&format!(r#"{{"items": [{text}]}}"#)).contains("32 MiB"));
    }
}
