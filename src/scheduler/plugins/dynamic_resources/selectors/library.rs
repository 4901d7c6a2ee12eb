//! The parts of Kubernetes' CEL library that device selectors use, and the functions that a rewritten program calls.

use std::{
    cmp::Ordering,
    collections::HashMap as StdMap,
    sync::{Arc, LazyLock},
};

use cel::{
    Context, Env, ExecutionError, Value,
    extractors::This,
    objects::{Key, Opaque},
};
use parking_lot::Mutex;
use regex::{Regex, RegexBuilder};

use super::{
    super::constraints::{self, Scalar},
    meter::{BYTES_PER_UNIT, Meter, SPENT, elements_in, units_in},
};
use crate::k8s::{DeviceAttribute, Quantity};

/// Indexes `device.attributes` or `device.capacity`, where an unknown domain is an empty map.
pub const DOMAIN: &str = "@domain";
/// `matches`, which compiles each pattern once.
pub const MATCHES: &str = "@matches";
/// These three give back their argument, and charge for it: by its size, by the square of its size where a result can
/// be the product of two, and by its elements times the size of a loop's body.
pub const WEIGHED: &str = "@weighed";
pub const MULTIPLIER: &str = "@multiplier";
pub const LOOP: &str = "@loop";
const MAX_REGEX_BYTES: usize = 1 << 20;
const UNITS_TO_COMPILE_REGEX: usize = 2_000;

pub static ENV: LazyLock<Arc<Env>> = LazyLock::new(|| {
    let mut env = Env::stdlib();
    // Without it the string functions are merely unsupported.
    let _ = env.add_extension(cel::extensions::strings);
    Arc::new(env)
});

pub fn attribute(attribute: &DeviceAttribute) -> Value {
    let mut values = constraints::members(attribute).into_iter().map(|scalar| match scalar {
        Scalar::Int(number) => Value::Int(number),
        Scalar::Bool(truth) => Value::Bool(truth),
        Scalar::String(text) => Value::from(text.as_str()),
        Scalar::Version(version) => version.parse().map_or(Value::Null, |version| opaque(Semver(version))),
    });
    let DeviceAttribute { int, bool, string, version, .. } = attribute;
    let is_single = int.is_some() || bool.is_some() || string.is_some() || version.is_some();
    if is_single { values.next().unwrap_or(Value::Null) } else { Value::List(Arc::new(values.collect())) }
}

pub fn scalar(value: &Value) -> Option<Scalar> {
    Some(match value {
        Value::Int(number) => Scalar::Int(*number),
        Value::Bool(truth) => Scalar::Bool(*truth),
        Value::String(text) => Scalar::String(text.as_str().into()),
        _ => Scalar::Version(cast::<Semver>(value)?.0.to_string().into()),
    })
}

/// A single value counts as a list of one.
pub fn members(value: &Value) -> &[Value] {
    if let Value::List(items) = value { items } else { std::slice::from_ref(value) }
}

#[derive(Debug, Eq)]
struct Semver(semver::Version);

impl PartialEq for Semver {
    fn eq(&self, other: &Self) -> bool {
        self.0.cmp_precedence(&other.0).is_eq()
    }
}

impl Opaque for Semver {
    fn runtime_type_name(&self) -> &str {
        "kubernetes.Semver"
    }
}

impl Opaque for Quantity {
    fn runtime_type_name(&self) -> &str {
        "kubernetes.Quantity"
    }
}

pub fn opaque(value: impl Opaque) -> Value {
    Value::Opaque(Arc::new(value))
}

fn cast<T: Opaque>(value: &Value) -> Option<&T> {
    if let Value::Opaque(value) = value { value.downcast_ref() } else { None }
}

fn order(a: &Value, b: &Value) -> Option<Ordering> {
    let versions = || Some(cast::<Semver>(a)?.0.cmp_precedence(&cast::<Semver>(b)?.0));
    cast::<Quantity>(a).zip(cast(b)).map(|(a, b)| a.cmp(b)).or_else(versions)
}

fn text(value: &Value) -> Option<&str> {
    if let Value::String(text) = value { Some(text) } else { None }
}

fn amount(value: &Value) -> Option<Quantity> {
    if let Value::Int(units) = value { Some(Quantity::from_units(*units)) } else { cast(value).copied() }
}

fn domain(domains: &Value, name: &Value) -> Option<Value> {
    let Value::Map(domains) = domains else { return None };
    Some(domains.get(&Key::from(text(name)?)).cloned().unwrap_or_else(|| StdMap::<&str, Value>::new().into()))
}

type Unary = fn(&Value) -> Option<Value>;
type Binary = fn(&Value, &Value) -> Option<Value>;

const UNARY: [(&str, Unary); 10] = [
    ("quantity", |a| text(a)?.parse::<Quantity>().ok().map(opaque)),
    ("isQuantity", |a| Some(text(a)?.parse::<Quantity>().is_ok().into())),
    ("semver", |a| text(a)?.parse().ok().map(Semver).map(opaque)),
    ("isSemver", |a| Some(text(a)?.parse::<semver::Version>().is_ok().into())),
    ("isInteger", |a| Some(amount(a)?.is_whole().into())),
    ("asInteger", |a| Some(amount(a).filter(|amount| amount.is_whole())?.units().into())),
    ("sign", |a| Some((amount(a)?.cmp(&Quantity::default()) as i64).into())),
    ("major", |a| i64::try_from(cast::<Semver>(a)?.0.major).ok().map(Value::Int)),
    ("minor", |a| i64::try_from(cast::<Semver>(a)?.0.minor).ok().map(Value::Int)),
    ("patch", |a| i64::try_from(cast::<Semver>(a)?.0.patch).ok().map(Value::Int)),
];

const BINARY: [(&str, Binary); 7] = [
    ("includes", |a, b| Some(members(a).contains(b).into())),
    (DOMAIN, domain),
    ("compareTo", |a, b| Some((order(a, b)? as i64).into())),
    ("isGreaterThan", |a, b| Some(order(a, b)?.is_gt().into())),
    ("isLessThan", |a, b| Some(order(a, b)?.is_lt().into())),
    ("add", |a, b| Some(opaque(amount(a)?.plus(amount(b)?)))),
    ("sub", |a, b| Some(opaque(amount(a)?.minus(amount(b)?)))),
];

pub fn functions(meter: &Arc<Meter>) -> Context<'static, 'static> {
    let mut context = Context::with_env(Arc::clone(&ENV));
    let misused = |name: &str| ExecutionError::function_error(name, "cannot take these arguments");
    // Adding fails only for a name that the standard library has, and none of these is one.
    for (name, function) in UNARY {
        let _ = context.add_function(name, move |This(a): This<Value>| function(&a).ok_or_else(|| misused(name)));
    }
    for (name, function) in BINARY {
        let _ = context
            .add_function(name, move |This(a): This<Value>, b: Value| function(&a, &b).ok_or_else(|| misused(name)));
    }
    let charge = |meter: &Meter, units: usize, value: Value| {
        meter.spend(units).then_some(value).ok_or_else(|| ExecutionError::function_error(WEIGHED, SPENT))
    };
    let [weighed, multiplier, looped, compiling] = [(); 4].map(|()| Arc::clone(meter));
    let _ = context.add_function(WEIGHED, move |value: Value| charge(&weighed, units_in(&value), value));
    let _ = context.add_function(MULTIPLIER, move |value: Value| {
        charge(&multiplier, units_in(&value).saturating_pow(2).saturating_mul(BYTES_PER_UNIT), value)
    });
    let _ = context.add_function(LOOP, move |range: Value, body: i64| {
        charge(&looped, elements_in(&range).saturating_mul(body.unsigned_abs() as usize), range)
    });
    let patterns = Mutex::new(StdMap::<Arc<String>, Option<Regex>>::new());
    let _ = context.add_function(MATCHES, move |This(text): This<Arc<String>>, pattern: Arc<String>| {
        let mut patterns = patterns.lock();
        let regex = patterns.entry(pattern).or_insert_with_key(|pattern| {
            compiling
                .spend(UNITS_TO_COMPILE_REGEX)
                .then(|| RegexBuilder::new(pattern).size_limit(MAX_REGEX_BYTES).build().ok())?
        });
        regex.as_ref().map(|regex| regex.is_match(&text)).ok_or_else(|| misused("matches"))
    });
    context
}
