//! CEL expressions over a device: selectors, and derived attributes.
//!
//! Anything beyond the parts of Kubernetes' CEL library that podfit has is reported as unsupported, never as "no match".

mod library;
mod meter;
mod program;
#[cfg(test)]
mod tests;

use std::{
    cell::{OnceCell, RefCell},
    collections::HashMap as StdMap,
    sync::Arc,
};

use cel::{Context, ExecutionError, Value};
use foldhash::HashMap;

use self::{meter::Meter, program::Program};
use super::{constraints::Scalar, inventory::Offer};
use crate::k8s::{Device, DeviceAttribute, DeviceSelector, Map, Quantity, Str};

#[derive(Clone, Debug, PartialEq)]
pub enum Failure {
    /// The scheduler fails in the same way.
    NoSuchKey(Str),
    Unsupported(Str),
}

/// Compiles each expression once, and evaluates it once for devices that are alike in all that it reads.
#[derive(Default)]
pub struct Selectors<'a> {
    /// By the address of their text, which may be long.
    compiled: RefCell<HashMap<*const str, Result<Compiled<'a>, Failure>>>,
    meter: Arc<Meter>,
    functions: OnceCell<Context<'static, 'static>>,
}

struct Compiled<'a> {
    program: Program,
    results: HashMap<Seen<'a>, Result<Value, Failure>>,
}

/// What an expression sees of a device.
#[derive(PartialEq, Eq, Hash)]
struct Seen<'a> {
    driver: &'a str,
    is_shared: bool,
    attributes: Vec<(&'a str, &'a DeviceAttribute)>,
    capacity: Vec<(&'a str, Quantity)>,
}

impl<'a> Selectors<'a> {
    pub fn all_accept(
        &self,
        selectors: impl IntoIterator<Item = &'a DeviceSelector>,
        offer: &Offer<'a>,
    ) -> Result<bool, Failure> {
        for selector in selectors {
            match self.evaluate(&selector.cel.expression, &offer.slice.driver, offer.device)? {
                Value::Bool(true) => {}
                Value::Bool(false) => return Ok(false),
                _ => return Err(unsupported("the result is not true or false")),
            }
        }
        Ok(true)
    }

    pub fn derive(&self, source: &'a str, offer: &Offer<'a>) -> Result<Vec<Scalar>, Failure> {
        let value = self.evaluate(source, &offer.slice.driver, offer.device)?;
        let members = library::members(&value).iter().map(library::scalar);
        members.collect::<Option<_>>().ok_or_else(|| unsupported("the result cannot be an attribute"))
    }

    fn evaluate(&self, source: &'a str, driver: &'a str, device: &'a Device) -> Result<Value, Failure> {
        let mut compiled = self.compiled.borrow_mut();
        let compile =
            || Program::compile(source, &self.meter).map(|program| Compiled { program, results: HashMap::default() });
        let Compiled { program, results } =
            compiled.entry(source).or_insert_with(compile).as_mut().map_err(|failure| failure.clone())?;
        fn read<'a, T>(program: &Program, entries: &'a Map<T>) -> impl Iterator<Item = (&'a str, &'a T)> {
            entries.iter().map(|(name, entry)| (name.as_str(), entry)).filter(|(name, _)| program.may_read(name))
        }
        let seen = Seen {
            driver,
            is_shared: device.allow_multiple_allocations,
            attributes: read(program, &device.attributes).collect(),
            capacity: read(program, &device.capacity).map(|(name, each)| (name, each.value)).collect(),
        };
        results.entry(seen).or_insert_with_key(|seen| self.run(program, seen)).clone()
    }

    fn run(&self, program: &Program, seen: &Seen<'_>) -> Result<Value, Failure> {
        if !self.meter.begin(program.size) {
            return Err(unsupported(meter::SPENT));
        }
        let device = StdMap::from([
            ("driver", Value::from(seen.driver)),
            ("allowMultipleAllocations", Value::Bool(seen.is_shared)),
            ("attributes", by_domain(seen.driver, &seen.attributes, |each| library::attribute(each))),
            ("capacity", by_domain(seen.driver, &seen.capacity, |each| library::opaque(*each))),
        ]);
        let mut context = self.functions.get_or_init(|| library::functions(&self.meter)).new_inner_scope();
        context.add_variable_from_value("device", device);
        match context.resolve(&program.expression) {
            // `||`, `&&` and loops can swallow the error.
            _ if self.meter.is_spent() => Err(unsupported(meter::SPENT)),
            Ok(value) => Ok(value),
            Err(ExecutionError::NoSuchKey(key)) => Err(Failure::NoSuchKey(key.as_str().into())),
            Err(error) => Err(unsupported(error)),
        }
    }
}

fn unsupported(error: impl ToString) -> Failure {
    Failure::Unsupported(error.to_string().lines().next().unwrap_or_default().chars().take(200).collect())
}

/// A name without a domain belongs to the driver's.
fn by_domain<T>(driver: &str, entries: &[(&str, T)], value: impl Fn(&T) -> Value) -> Value {
    let mut domains: StdMap<&str, StdMap<&str, Value>> = StdMap::new();
    for (name, entry) in entries {
        let (domain, name) = name.split_once('/').unwrap_or((driver, name));
        domains.entry(domain).or_default().insert(name, value(entry));
    }
    domains.into()
}
