//! Builds one object's JSON value, within a bound on its size. A few bytes of YAML aliases can stand for terabytes.

use std::{cell::Cell, fmt};

use serde::de::{self, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value};

use super::limits::{MAX_OBJECT_BYTES, OBJECT_TOO_LARGE, note_text};

/// A map allocates room for eleven entries at a time, and is decoded into a struct of about this size.
const MAP_BYTES: usize = 512;

/// Counts the bytes of what has been built so far.
#[derive(Clone, Copy)]
pub struct Bounded<'a>(pub &'a Cell<usize>);

impl Bounded<'_> {
    fn spend<E: de::Error>(self, more: usize) -> Result<(), E> {
        self.0.update(|bytes| bytes + more);
        if self.0.get() > MAX_OBJECT_BYTES { Err(E::custom(OBJECT_TOO_LARGE)) } else { Ok(()) }
    }

    fn spend_on_text<E: de::Error>(self, text: &str) -> Result<(), E> {
        self.spend(text.len()).and_then(|()| note_text(text.len()).map_err(E::custom))
    }
}

impl<'de> DeserializeSeed<'de> for Bounded<'_> {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, from: D) -> Result<Value, D::Error> {
        self.spend(size_of::<Value>())?;
        from.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Bounded<'_> {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a value that JSON can hold")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_none<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_bool<E>(self, flag: bool) -> Result<Value, E> {
        Ok(flag.into())
    }

    fn visit_i64<E>(self, number: i64) -> Result<Value, E> {
        Ok(number.into())
    }

    fn visit_u64<E>(self, number: u64) -> Result<Value, E> {
        Ok(number.into())
    }

    /// Go writes a large whole number as `2e+09`, and reads that as a whole number again.
    fn visit_f64<E>(self, number: f64) -> Result<Value, E> {
        let whole = number as i64;
        Ok(if whole as f64 == number && whole != i64::MAX { whole.into() } else { number.into() })
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Value, E> {
        self.spend_on_text(text).map(|()| text.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut elements: A) -> Result<Value, A::Error> {
        std::iter::from_fn(|| elements.next_element_seed(self).transpose()).collect()
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Value, A::Error> {
        self.spend(MAP_BYTES)?;
        let mut fields = Map::new();
        while let Some(key) = entries.next_key::<String>()? {
            self.spend_on_text(&key)?;
            fields.insert(key, entries.next_value_seed(self)?);
        }
        Ok(fields.into())
    }
}
