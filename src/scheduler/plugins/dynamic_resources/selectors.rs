//! CEL device selectors, with the parts of Kubernetes' CEL library that they use.
//!
//! Anything beyond those parts is reported as unsupported, never as "no match".

use std::{
    cell::RefCell,
    cmp::Ordering,
    collections::HashMap as StdMap,
    sync::{Arc, LazyLock},
};

use cel::{
    Context, Env, ExecutionError, IdedExpr, Value,
    common::ast::{CallExpr, ComprehensionExpr, EntryExpr, Expr, ListExpr, operators},
    extractors::This,
    objects::{Key, Opaque},
};
use foldhash::HashMap;

use super::inventory::Offer;
use crate::{
    k8s::Quantity,
    k8s::{DeviceAttribute, DeviceCapacity, DeviceSelector, Map, Str},
};

/// The API's own limit.
const MAX_EXPRESSION_BYTES: usize = 10 * 1024;
/// The evaluator has no cost limit, so loops within loops need one.
const MAX_LOOP_DEPTH: usize = 2;
/// Stands in for indexing `device.attributes` and `device.capacity`, where an unknown domain is an empty map.
const DOMAIN_FUNCTION: &str = "@domain";

static ENV: LazyLock<Arc<Env>> = LazyLock::new(|| {
    let mut env = Env::stdlib();
    // Without it the string functions are merely unsupported.
    let _ = env.add_extension(cel::extensions::strings);
    Arc::new(env)
});

#[derive(Clone, Debug, PartialEq)]
pub enum Failure {
    /// The scheduler fails in the same way.
    NoSuchKey(Str),
    Unsupported(Str),
}

/// Compiles each expression once, and evaluates it once for devices that are described alike.
#[derive(Default)]
pub struct Selectors<'a> {
    programs: RefCell<HashMap<&'a str, Result<IdedExpr, Failure>>>,
    verdicts: RefCell<HashMap<Question<'a>, Result<bool, Failure>>>,
    functions: std::cell::OnceCell<Context<'static, 'static>>,
}

type Question<'a> = (&'a str, &'a str, &'a Map<DeviceAttribute>, &'a Map<DeviceCapacity>);

impl<'a> Selectors<'a> {
    pub fn all_accept(&self, selectors: &'a [DeviceSelector], offer: &Offer<'a>) -> Result<bool, Failure> {
        for selector in selectors {
            let source = selector.cel.expression.as_str();
            let question = (source, offer.slice.driver.as_str(), &offer.device.attributes, &offer.device.capacity);
            if !self.verdicts.borrow_mut().entry(question).or_insert_with(|| self.evaluate(question)).clone()? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn evaluate(&self, (source, driver, attributes, capacity): Question<'a>) -> Result<bool, Failure> {
        let mut programs = self.programs.borrow_mut();
        let program = programs.entry(source).or_insert_with(|| compile(source)).as_ref().map_err(Failure::clone)?;
        let device = StdMap::from([
            ("driver", Value::from(driver)),
            ("attributes", by_domain(driver, attributes, attribute_value)),
            ("capacity", by_domain(driver, capacity, |each| opaque(each.value))),
        ]);
        let mut context = self.functions.get_or_init(functions).new_inner_scope();
        context.add_variable_from_value("device", device);
        match context.resolve(program) {
            Ok(Value::Bool(accepts)) => Ok(accepts),
            Ok(_) => Err(unsupported("the result is not true or false")),
            Err(ExecutionError::NoSuchKey(key)) => Err(Failure::NoSuchKey(key.as_str().into())),
            Err(error) => Err(unsupported(error)),
        }
    }
}

fn unsupported(error: impl ToString) -> Failure {
    Failure::Unsupported(error.to_string().lines().next().unwrap_or_default().into())
}

fn compile(source: &str) -> Result<IdedExpr, Failure> {
    if source.len() > MAX_EXPRESSION_BYTES {
        return Err(unsupported("the expression is longer than 10 KiB"));
    }
    let mut program = ENV.parser().parse(source).map_err(unsupported)?;
    adapt(&mut program, 0)?;
    Ok(program)
}

/// Rewrites `cel.bind` and domain look-ups into what the evaluator knows.
fn adapt(node: &mut IdedExpr, loops: usize) -> Result<(), Failure> {
    let children: Vec<&mut IdedExpr> = match &mut node.expr {
        Expr::Call(call) => call.target.as_deref_mut().into_iter().chain(&mut call.args).collect(),
        Expr::Comprehension(_) if loops >= MAX_LOOP_DEPTH => return Err(unsupported("its loops nest too deeply")),
        Expr::Comprehension(each) => {
            return adapt(&mut each.iter_range, loops).and_then(|()| adapt(&mut each.loop_step, loops + 1));
        }
        Expr::List(list) => list.elements.iter_mut().collect(),
        Expr::Map(map) => (map.entries.iter_mut())
            .filter_map(
                |entry| if let EntryExpr::MapEntry(entry) = &mut entry.expr { Some(&mut entry.value) } else { None },
            )
            .collect(),
        Expr::Select(select) => vec![&mut select.operand],
        _ => Vec::new(),
    };
    children.into_iter().try_for_each(|child| adapt(child, loops))?;

    let Expr::Call(call) = &mut node.expr else { return Ok(()) };
    if let Some(binding) = binding(call) {
        node.expr = binding;
    } else if call.func_name == operators::INDEX
        && let Some(Expr::Select(select)) = call.args.first().map(|indexed| &indexed.expr)
        && is_name(&select.operand, "device")
    {
        call.func_name = DOMAIN_FUNCTION.to_owned();
    }
    Ok(())
}

fn is_name(node: &IdedExpr, wanted: &str) -> bool {
    matches!(&node.expr, Expr::Ident(name) if name == wanted)
}

/// `cel.bind(name, value, result)` is a loop over nothing, whose accumulator is the name.
fn binding(call: &CallExpr) -> Option<Expr> {
    let [IdedExpr { id, expr: Expr::Ident(name) }, value, result] = call.args.as_slice() else { return None };
    (call.func_name == "bind" && is_name(call.target.as_ref()?, "cel")).then(|| {
        Expr::Comprehension(Box::new(ComprehensionExpr {
            iter_range: IdedExpr { id: *id, expr: Expr::List(ListExpr::default()) },
            iter_var: "@unused".to_owned(),
            accu_var: name.clone(),
            accu_init: value.clone(),
            result: result.clone(),
            ..ComprehensionExpr::default()
        }))
    })
}

/// A name without a domain belongs to the driver's.
fn by_domain<T>(driver: &str, entries: &Map<T>, value: impl Fn(&T) -> Value) -> Value {
    let mut domains: StdMap<&str, StdMap<&str, Value>> = StdMap::new();
    for (name, entry) in entries.iter() {
        let (domain, name) = name.split_once('/').unwrap_or((driver, name));
        domains.entry(domain).or_default().insert(name, value(entry));
    }
    domains.into()
}

fn attribute_value(attribute: &DeviceAttribute) -> Value {
    let version = || attribute.version.as_ref()?.parse().ok().map(|version| opaque(Semver(version)));
    let text = || attribute.string.as_deref().map(Value::from);
    attribute
        .int
        .map(Value::Int)
        .or(attribute.bool.map(Value::Bool))
        .or_else(text)
        .or_else(version)
        .unwrap_or(Value::Null)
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

fn opaque(value: impl Opaque) -> Value {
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

const BINARY: [(&str, Binary); 6] = [
    (DOMAIN_FUNCTION, domain),
    ("compareTo", |a, b| Some((order(a, b)? as i64).into())),
    ("isGreaterThan", |a, b| Some(order(a, b)?.is_gt().into())),
    ("isLessThan", |a, b| Some(order(a, b)?.is_lt().into())),
    ("add", |a, b| Some(opaque(amount(a)?.plus(amount(b)?)))),
    ("sub", |a, b| Some(opaque(amount(a)?.minus(amount(b)?)))),
];

fn functions() -> Context<'static, 'static> {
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
    context
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn verdict(source: &str) -> Result<bool, Failure> {
        let attributes =
            json!({"model": {"string": "A100"}, "pci.io/lanes": {"int": 16}, "cuda": {"version": "12.4.1"}});
        let attributes = serde_json::from_value(attributes).unwrap();
        let capacity = serde_json::from_value(json!({"memory": {"value": "40Gi"}})).unwrap();
        Selectors::default().evaluate((source, "gpu.io", &attributes, &capacity))
    }

    #[test]
    fn evaluates_the_kubernetes_library() {
        for (source, accepts) in [
            (r#"device.driver == "gpu.io" && device.attributes["pci.io"].lanes >= 16"#, true),
            (r#"device.capacity["gpu.io"].memory.compareTo(quantity("80Gi")) >= 0"#, false),
            (r#"device.capacity["gpu.io"].memory == quantity("40960Mi")"#, true),
            (r#"device.attributes["gpu.io"].cuda.isGreaterThan(semver("12.0.0"))"#, true),
            (
                r#"cel.bind(gpu, device.attributes["gpu.io"], gpu.model.lowerAscii() == "a100" && gpu.cuda.major() == 12)"#,
                true,
            ),
            (r#"has(device.attributes["other.io"].model)"#, false),
            (r#""other.io" in device.attributes"#, false),
            (r#"["A100", "H100"].exists(each, each == device.attributes["gpu.io"].model)"#, true),
        ] {
            assert_eq!(verdict(source), Ok(accepts), "{source}");
        }
    }

    #[test]
    fn an_unknown_name_fails_and_an_unknown_function_is_unsupported() {
        assert_eq!(verdict(r#"device.attributes["gpu.io"].modle == "A100""#), Err(Failure::NoSuchKey("modle".into())));
        for source in
            [r#"url("https://example.com").getScheme() == "https""#, "1 +", "[1].all(a, [1].all(b, [1].all(c, true)))"]
        {
            assert!(matches!(verdict(source), Err(Failure::Unsupported(_))), "{source}");
        }
    }
}
