//! From the pieces of a file to typed objects, with faults that name the object, the field and the value.

pub mod clock;
mod logs;

use std::{
    io::{BufReader, Read},
    mem,
};

use encoding_rs_io::DecodeReaderBytesBuilder;
use serde_json::Value;

use self::{clock::Moment, logs::WithoutLogs};
use super::{
    documents::{self, Fault, Fields, Piece},
    snapshot::{self, Header, Kinds},
    template_digest,
};
use crate::k8s::{Kind, Object, Scope, Workload, drop_nulls};

pub enum Entry {
    Object(Object),
    Time(Moment),
    /// So many container logs were passed over.
    Logs(usize),
    /// A list of this kind, which shows that it was read even if there is none.
    Listed(Kind),
    /// What a snapshot says of the objects that came before.
    Snapshot(Header, Kinds),
}

/// Sees each object whole, and may refuse it with a reason.
pub type Inspect<'a> = &'a mut dyn FnMut(&Value) -> Result<(), String>;

/// Objects that name no namespace get `namespace`. An input without any document is a fault.
pub fn read(input: impl Read + Send, namespace: &str, take: &mut dyn FnMut(Entry)) -> Result<(), Fault> {
    read_inspected(input, namespace, &mut |_| Ok(()), take)
}

pub fn read_inspected(
    input: impl Read + Send,
    namespace: &str,
    inspect: Inspect<'_>,
    take: &mut dyn FnMut(Entry),
) -> Result<(), Fault> {
    let mut decoder = Decoder { namespace, inspect, take, item_type: None, untyped: Vec::new(), count: 0 };
    let mut is_empty = true;
    let text = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(input);
    let mut text = WithoutLogs::new(BufReader::with_capacity(64 << 10, text));
    documents::split(&mut text, |piece| {
        is_empty = false;
        decoder.piece(piece)
    })?;
    decoder.flush_untyped()?;
    if text.logs > 0 {
        (decoder.take)(Entry::Logs(text.logs));
    }
    if is_empty { Err(Fault("it is empty".into())) } else { Ok(()) }
}

struct Decoder<'a> {
    namespace: &'a str,
    inspect: Inspect<'a>,
    take: &'a mut dyn FnMut(Entry),
    /// The `apiVersion` and `kind` that a typed list, such as a PodList, lends its items.
    item_type: Option<(String, String)>,
    /// Items without a kind, whose list has not yet given its own. They wait as text, which is the smallest form.
    untyped: Vec<String>,
    count: usize,
}

impl Decoder<'_> {
    fn piece(&mut self, piece: Piece) -> Result<(), Fault> {
        match piece {
            Piece::Object(fields) if fields.is_empty() => {}
            Piece::Object(fields) => self.object(fields.into())?,
            Piece::ListStart(fields) => {
                self.item_type = item_type(&fields);
                if snapshot::is_snapshot(&fields) {
                    // The items of a newer format may not be readable, so it is refused before them.
                    Header::check_format(&fields)?;
                }
            }
            Piece::Item(item) if item.get("kind").is_none() && self.item_type.is_none() => {
                self.untyped.push(item.to_string());
            }
            Piece::Item(item) => self.object(item)?,
            Piece::ListEnd(fields) => self.end_list(fields)?,
        }
        Ok(())
    }

    fn end_list(&mut self, fields: Fields) -> Result<(), Fault> {
        if "List".strip_prefix(text(fields.get("kind"))).is_some_and(|rest| !rest.is_empty()) {
            let count = self.count + self.untyped.len();
            return Err(Fault(format!("it is cut off: the list ends at object {count}, without its `kind: List`")));
        }
        self.item_type = item_type(&fields);
        self.flush_untyped()?;
        if let Some(kind) = self.item_type.take().and_then(|(api_version, kind)| Kind::of(&api_version, &kind)) {
            (self.take)(Entry::Listed(kind));
        }
        if snapshot::is_snapshot(&fields) {
            (self.take)(Entry::Snapshot(Header::read(&fields)?, snapshot::kinds_read(&fields)?));
        }
        Ok(())
    }

    fn flush_untyped(&mut self) -> Result<(), Fault> {
        let mut items = mem::take(&mut self.untyped).into_iter();
        items.try_for_each(|item| self.object(serde_json::from_str(&item).unwrap_or_default()))
    }

    fn object(&mut self, mut value: Value) -> Result<(), Fault> {
        self.count += 1;
        drop_nulls(&mut value);
        let (api_version, kind_name) = match (text(value.get("kind")), &self.item_type) {
            ("", Some((api_version, kind))) => (api_version.as_str(), kind.as_str()),
            ("", None) => return Err(self.kindless(&value)),
            (kind, _) => (text(value.get("apiVersion")), kind),
        };
        let name = text(value["metadata"].get("name").or(value["metadata"].get("generateName")));
        let Some(kind) = Kind::of(api_version, kind_name) else {
            if is_mistyped(api_version, kind_name) {
                return Err(Fault(format!("object {}, {name}: {api_version} has no kind {kind_name:?}", self.count)));
            }
            return (self.inspect)(&value).map_err(Fault);
        };
        let fault = |what: String| {
            let place = match (text(value["metadata"].get("namespace")), name) {
                (_, "") => String::new(),
                ("", name) => format!(" {name}"),
                (namespace, name) => format!(" {namespace}/{name}"),
            };
            Fault(format!("object {}, {kind_name}{place}: {what}", self.count))
        };
        let mut track = serde_path_to_error::Track::new();
        let mut object = Object::decode(kind, serde_path_to_error::Deserializer::new(&value, &mut track))
            .map_err(|error| fault(format!("{}: {error}", track.path())))?;
        if let Some(field) = missing_field(&object) {
            return Err(fault(format!("it has no {field}. Is the file cut off, or wrongly indented?")));
        }
        (self.inspect)(&value).map_err(fault)?;
        template_digest::note(&mut object, &value);
        let meta = object.meta_mut();
        if meta.name.is_empty() {
            meta.name = format!("{name}{}", self.count).into();
        }
        if meta.namespace.is_empty() && kind.api().scope == Scope::Namespace {
            meta.namespace = self.namespace.into();
        }
        clock::moments(&object, &value).for_each(|moment| (self.take)(Entry::Time(moment)));
        (self.take)(Entry::Object(object));
        Ok(())
    }

    fn kindless(&self, value: &Value) -> Fault {
        let start: String = value.to_string().chars().take(60).collect();
        Fault(format!("object {} has no kind, so it is cut off or not from Kubernetes: {start}", self.count))
    }
}

fn text(value: Option<&Value>) -> &str {
    value.and_then(Value::as_str).unwrap_or_default()
}

fn item_type(list: &Fields) -> Option<(String, String)> {
    let kind = text(list.get("kind")).strip_suffix("List").filter(|kind| !kind.is_empty())?;
    Some((text(list.get("apiVersion")).to_owned(), kind.to_owned()))
}

/// Unknown kinds are passed over, but that would silently lose a `node` or a `Deploymnet`.
fn is_mistyped(api_version: &str, typed: &str) -> bool {
    let is_near = |kind: &Kind| {
        let name = kind.api().name;
        Kind::of(api_version, name).is_some() && strsim::osa_distance(&typed.to_lowercase(), &name.to_lowercase()) <= 1
    };
    !typed.chars().all(|mark| mark.is_ascii_alphanumeric() || mark == '-') || Kind::ALL.iter().any(is_near)
}

/// YAML that stops at the end of a line is still YAML. What every such object has is the only sign of the loss.
fn missing_field(object: &Object) -> Option<&'static str> {
    let meta = object.meta();
    let lacks_containers = |workload: &Workload| match workload.template() {
        Some(template) => template.spec.containers.is_empty(),
        None => workload.spec.replicas != Some(0),
    };
    match object {
        _ if meta.name.is_empty() && meta.generate_name.is_empty() => Some("metadata.name"),
        Object::Pod(pod) if pod.spec.containers.is_empty() => Some("spec.containers"),
        _ => object.as_workload().is_some_and(lacks_containers).then_some("pod template with containers"),
    }
}
