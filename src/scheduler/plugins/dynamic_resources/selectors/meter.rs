//! A limit on the work and memory of one pod's expressions, which the evaluator itself does not have.
//!
//! A unit is one operation, one element, or a few bytes of text.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use cel::Value;

pub const SPENT: &str = "it takes more work than podfit allows";
pub const BYTES_PER_UNIT: usize = 8;
/// What one pod has at the start, and at most.
const RESERVE: usize = 100_000;
/// What each evaluation adds, so that an ordinary expression never runs out in a cluster of any size.
const FOR_EACH_EVALUATION: usize = 500;

/// Once spent it stays so. It is atomic only because the evaluator wants functions that are `Sync`.
pub struct Meter(AtomicUsize);

impl Default for Meter {
    fn default() -> Self {
        Self(AtomicUsize::new(RESERVE))
    }
}

impl Meter {
    pub fn begin(&self, size: usize) -> bool {
        if !self.is_spent() {
            self.0.store(RESERVE.min(self.0.load(Relaxed) + FOR_EACH_EVALUATION), Relaxed);
        }
        self.spend(size)
    }

    /// Returns whether any units are left.
    pub fn spend(&self, units: usize) -> bool {
        self.0.store(self.0.load(Relaxed).saturating_sub(units), Relaxed);
        !self.is_spent()
    }

    pub fn is_spent(&self) -> bool {
        self.0.load(Relaxed) == 0
    }
}

pub fn units_in(value: &Value) -> usize {
    1 + match value {
        Value::List(items) => items.iter().map(units_in).sum(),
        Value::Map(map) => map.map.iter().map(|(key, value)| units_in(&key.into()) + units_in(value)).sum(),
        Value::String(text) => text.len() / BYTES_PER_UNIT,
        Value::Bytes(bytes) => bytes.len() / BYTES_PER_UNIT,
        Value::Opaque(opaque) => {
            let held = opaque.downcast_ref::<cel::objects::OptionalValue>().and_then(|optional| optional.value());
            held.map_or(0, units_in)
        }
        _ => 0,
    }
}

/// How often a loop over the value runs.
pub fn elements_in(value: &Value) -> usize {
    match value {
        Value::List(items) => items.len(),
        Value::Map(map) => map.map.len(),
        _ => 0,
    }
}
