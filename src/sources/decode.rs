//! From the pieces of a file to typed objects, with faults that name the object, the field and the value.

pub mod clock;
mod logs;
mod mistakes;

use std::{
    io::{BufReader, Read},
    mem,
};

use serde::Deserialize;
use serde_json::{Value, value::RawValue};

use self::{
    clock::{Moment, Reports, Source},
    logs::WithoutLogs,
    mistakes::{is_mistyped, meant_api_version, missing_field},
};
use super::{
    documents::{self, Fault, Fields, Item, Piece},
    snapshot::{self, Header, Kinds},
    template_digest,
};
use crate::k8s::{Kind, Object, Scope, Str, drop_nulls};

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

/// Sees each object whole, and may change it, or refuse it with a reason.
pub type Inspect<'a> = dyn FnMut(&mut Value) -> Result<(), String> + 'a;

/// What the place of an input says of it.
#[derive(Clone, Copy, Default)]
pub struct Origin<'a> {
    /// For the objects that name none.
    pub namespace: &'a str,
    /// For the items that have none, in a list that has none.
    pub kind: Option<Kind>,
    /// Whether it may be without any document.
    pub may_be_empty: bool,
    /// support-bundle-kit writes the text `null` for a null and for an empty text.
    pub has_null_as_text: bool,
}

pub fn read(
    input: impl Read + Send,
    origin: Origin<'_>,
    inspect: Option<&mut Inspect<'_>>,
    take: &mut dyn FnMut(Entry),
) -> Result<(), Fault> {
    let mut decoder = Decoder { origin, inspect, take, item_type: None, format: None, untyped: Vec::new(), count: 0 };
    let mut is_empty = true;
    let mut text = WithoutLogs::new(BufReader::with_capacity(documents::BUFFER_BYTES, documents::as_utf8(input)));
    documents::split(&mut text, |piece| {
        is_empty = false;
        decoder.piece(piece)
    })?;
    decoder.flush_untyped()?;
    if text.logs > 0 {
        (decoder.take)(Entry::Logs(text.logs));
    }
    if is_empty && !origin.may_be_empty { Err(Fault("it is empty".into())) } else { Ok(()) }
}

struct Decoder<'a, 'i> {
    origin: Origin<'a>,
    inspect: Option<&'a mut Inspect<'i>>,
    take: &'a mut dyn FnMut(Entry),
    /// The `apiVersion` and `kind` that a typed list, such as a PodList, lends its items.
    item_type: Option<(String, String)>,
    /// Of the snapshot that is being read.
    format: Option<u64>,
    /// Items without a kind, whose list has not yet given its own. They wait as text, which is the smallest form.
    untyped: Vec<Box<RawValue>>,
    count: usize,
}

/// What is read of any object before its kind is known.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Head {
    api_version: Str,
    kind: Str,
    status: Reports,
    #[serde(alias = "deprecatedSource")]
    source: Source,
}

impl Decoder<'_, '_> {
    fn piece(&mut self, piece: Piece) -> Result<(), Fault> {
        match piece {
            Piece::Object(fields) if fields.is_empty() => {}
            Piece::Object(fields) => self.object(fields.into())?,
            Piece::ListStart(fields) => {
                self.item_type = item_type(&fields);
                self.format = snapshot::format_of(&fields);
                if snapshot::is_snapshot(&fields) {
                    // The items of a newer format may not be readable, so it is refused before them.
                    Header::check_format(&fields)?;
                }
            }
            Piece::Item(item) => self.item(item)?,
            Piece::ListEnd(fields) => self.end_list(fields)?,
        }
        Ok(())
    }

    fn item(&mut self, item: Item) -> Result<(), Fault> {
        if let Item::Json(json) = &item
            && self.take_if_valid(json)
        {
            return Ok(());
        }
        let value = item.into_value()?;
        if value.get("kind").is_some() || self.item_type.is_some() {
            return self.object(value);
        }
        // It is kept until its list has ended, and a list of something else may have millions.
        if ["apiVersion", "metadata"].iter().all(|field| value.get(field).is_none()) {
            self.count += 1;
            return Err(self.kindless(&value));
        }
        self.untyped.extend(serde_json::value::to_raw_value(&value));
        Ok(())
    }

    /// Decodes straight from the text. Whatever needs the whole object or has a fault is left to [`Self::object`].
    fn take_if_valid(&mut self, json: &RawValue) -> bool {
        if self.inspect.is_some() || self.origin.has_null_as_text {
            return false;
        }
        let Ok(head) = Head::deserialize(json) else { return false };
        let kind = match &self.item_type {
            Some((api_version, kind)) if head.kind.is_empty() => Kind::of(api_version, kind),
            _ => Kind::of(&head.api_version, &head.kind),
        };
        let Some(kind) = kind.filter(|kind| !template_digest::applies_to(*kind)) else { return false };
        let Ok(object) = Object::decode(kind, json) else { return false };
        if object.meta().name.is_empty() || missing_field(&object).is_some() {
            return false;
        }
        self.count += 1;
        self.hand_over(object, &head);
        true
    }

    fn end_list(&mut self, fields: Fields) -> Result<(), Fault> {
        let lacks_kind = matches!(text(fields.get("kind")), "" | "L" | "Li" | "Lis");
        // Some bundles give a list no kind. kubectl always does, after its `apiVersion` and its items.
        if lacks_kind && (self.origin.kind.is_none() || fields.contains_key("apiVersion")) {
            let count = self.count + self.untyped.len();
            return Err(Fault(format!("it is cut off: the list ends at object {count}, without its `kind: List`")));
        }
        self.item_type = item_type(&fields);
        self.flush_untyped()?;
        if let Some(kind) = self.item_type.take().and_then(|(api_version, kind)| Kind::of(&api_version, &kind)) {
            (self.take)(Entry::Listed(kind));
        }
        self.format = None;
        if snapshot::is_snapshot(&fields) {
            (self.take)(Entry::Snapshot(Header::read(&fields)?, snapshot::kinds_read(&fields)?));
        }
        Ok(())
    }

    fn flush_untyped(&mut self) -> Result<(), Fault> {
        if !self.untyped.is_empty()
            && let Some(api) = self.origin.kind.map(Kind::api)
        {
            self.item_type.get_or_insert_with(|| (api.preferred_api_version(), api.name.to_owned()));
        }
        for json in mem::take(&mut self.untyped) {
            if !self.take_if_valid(&json) {
                self.object(Item::Json(json).into_value()?)?;
            }
        }
        Ok(())
    }

    fn object(&mut self, mut value: Value) -> Result<(), Fault> {
        self.count += 1;
        if self.origin.has_null_as_text {
            restore_nulls(&mut value);
        }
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
            if let Some(meant) = meant_api_version(api_version, kind_name) {
                return Err(Fault(format!(
                    "object {}, {kind_name} {name}: its apiVersion is {api_version:?}. Did you mean {meant}?",
                    self.count
                )));
            }
            return self.inspect.as_mut().map_or(Ok(()), |inspect| inspect(&mut value)).map_err(Fault);
        };
        let place = match (text(value["metadata"].get("namespace")), name) {
            (_, "") => String::new(),
            ("", name) => format!(" {name}"),
            (namespace, name) => format!(" {namespace}/{name}"),
        };
        let fault = |what: String| Fault(format!("object {}, {}{place}: {what}", self.count, kind.api().name));
        let mut track = serde_path_to_error::Track::new();
        let mut object = Object::decode(kind, serde_path_to_error::Deserializer::new(&value, &mut track))
            .map_err(|error| fault(format!("{}: {error}", track.path())))?;
        if let Some(field) = missing_field(&object) {
            return Err(fault(format!("it has no {field}. Is the file cut off, or wrongly indented?")));
        }
        self.inspect.as_mut().map_or(Ok(()), |inspect| inspect(&mut value)).map_err(fault)?;
        template_digest::note(&mut object, &value);
        if object.meta().name.is_empty() {
            object.meta_mut().name = format!("{}{}", object.meta().generate_name, self.count).into();
        }
        self.hand_over(object, &Head::deserialize(&value).unwrap_or_default());
        Ok(())
    }

    fn hand_over(&mut self, mut object: Object, head: &Head) {
        if object.meta().namespace.is_empty() && object.kind().api().scope == Scope::Namespace {
            object.meta_mut().namespace = self.origin.namespace.into();
        }
        if let Some(format) = self.format {
            snapshot::migrate(&mut object, format);
        }
        clock::moments(&object, &head.status, &head.source).for_each(|moment| (self.take)(Entry::Time(moment)));
        (self.take)(Entry::Object(object));
    }

    fn kindless(&self, value: &Value) -> Fault {
        let start: String = value.to_string().chars().take(60).collect();
        Fault(format!("object {} has no kind, so it is cut off or not from Kubernetes: {start}", self.count))
    }
}

fn text(value: Option<&Value>) -> &str {
    value.and_then(Value::as_str).unwrap_or_default()
}

/// A list of texts has no nulls, so there it was an empty text.
fn restore_nulls(value: &mut Value) {
    match value {
        Value::Object(fields) => fields.values_mut().for_each(restore_nulls),
        Value::Array(items) => {
            items.iter_mut().for_each(|item| if item == "null" { *item = "".into() } else { restore_nulls(item) });
        }
        text if text == "null" => *text = Value::Null,
        _ => {}
    }
}

fn item_type(list: &Fields) -> Option<(String, String)> {
    let kind = text(list.get("kind")).strip_suffix("List").filter(|kind| !kind.is_empty())?;
    Some((text(list.get("apiVersion")).to_owned(), kind.to_owned()))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn objects(text: &str) -> Result<Vec<Object>, Fault> {
        let mut objects = Vec::new();
        let mut take = |entry| objects.extend(if let Entry::Object(object) = entry { Some(object) } else { None });
        read(text.as_bytes(), Origin { namespace: "default", ..Origin::default() }, None, &mut take).map(|()| objects)
    }

    #[test]
    fn a_list_of_what_is_no_object_is_refused_at_its_first_item() {
        for text in ["- a\n- b\n- c\n- {{{", r#"[{"a": 1}, {"b": 2}, {{{"#] {
            assert!(objects(text).unwrap_err().0.contains("object 1 has no kind"), "{text}");
        }
    }

    #[test]
    fn an_item_reads_as_it_does_on_its_own() {
        let pod =
            |metadata| json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": {"containers": [{}]}});
        let large = json!({"name": "large", "annotations": {"note": "x".repeat(200_000)}});
        let nulls = json!({"name": "nulls", "labels": {"unset": null}, "ownerReferences": null});
        let pods = [json!({"name": "plain"}), json!({"generateName": "job-"}), nulls, large].map(pod);
        let apart = objects(&pods.iter().map(Value::to_string).collect::<String>()).unwrap();
        assert_eq!(apart.len(), pods.len());
        assert_eq!(objects(&json!({"kind": "List", "items": pods}).to_string()).unwrap(), apart);
    }
}
