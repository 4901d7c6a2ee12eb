//! Compiles an expression, and rewrites it into what the evaluator knows and the meter can follow.

use std::mem;

use cel::{
    IdedExpr,
    common::ast::{CallExpr, ComprehensionExpr, EntryExpr, Expr, ListExpr, LiteralValue, operators},
};

use super::{
    Failure,
    library::{DOMAIN, ENV, LOOP, MATCHES, MULTIPLIER, WEIGHED},
    meter::{BYTES_PER_UNIT, Meter, SPENT},
    unsupported,
};
use crate::k8s::Str;

/// The API's own limit.
const MAX_EXPRESSION_BYTES: usize = 10 * 1024;
/// The parser and the evaluator recurse, and running out of stack would end the process.
const MAX_NESTING: u16 = 16;
/// A device has at most 32 attributes and capacities.
const UNITS_IN_DEVICE: usize = 128;

pub struct Program {
    pub expression: IdedExpr,
    /// In units of the meter, without what loops repeat.
    pub size: usize,
    /// The attributes and capacities that it names. `None` if it may reach others.
    names: Option<Vec<Str>>,
}

impl Program {
    pub fn compile(source: &str, meter: &Meter) -> Result<Self, Failure> {
        if source.len() > MAX_EXPRESSION_BYTES {
            return Err(unsupported("the expression is longer than 10 KiB"));
        } else if !meter.spend(source.len()) {
            return Err(unsupported(SPENT));
        }
        let mut expression = ENV.parser().max_recursion_depth(MAX_NESTING).parse(source).map_err(unsupported)?;
        let mut rewriter = Rewriter { variables: Vec::new(), names: Some(Vec::new()) };
        let size = rewriter.rewrite(&mut expression)?;
        Ok(Self { expression, size, names: rewriter.names })
    }

    pub fn may_read(&self, qualified: &str) -> bool {
        let name = qualified.split_once('/').map_or(qualified, |(_, name)| name);
        self.names.as_ref().is_none_or(|names| names.iter().any(|each| each == name))
    }
}

struct Rewriter {
    /// Those of the loops and bindings around the node at hand. Each use may copy a large value.
    variables: Vec<String>,
    names: Option<Vec<Str>>,
}

impl Rewriter {
    /// Returns the node's size.
    fn rewrite(&mut self, node: &mut IdedExpr) -> Result<usize, Failure> {
        if !self.variables.iter().any(|name| name == "device") && self.plain_look_up(node) {
            return Ok(4);
        }
        let (size, wrapper) = match &mut node.expr {
            Expr::Call(call) => match binding(call) {
                Some(binding) => {
                    node.expr = binding;
                    return self.rewrite(node);
                }
                None => (self.call(call)?, call.target.is_some().then_some(WEIGHED)),
            },
            Expr::Comprehension(each) => (self.comprehension(each)?, None),
            Expr::Ident(name) if self.variables.contains(name) => (0, Some(WEIGHED)),
            Expr::Ident(name) if name == "device" => {
                self.names = None;
                (UNITS_IN_DEVICE, None)
            }
            Expr::List(list) => (self.all(&mut list.elements)?, None),
            Expr::Map(map) => {
                let entries = map.entries.iter_mut().filter_map(|entry| match &mut entry.expr {
                    EntryExpr::MapEntry(entry) => Some([&mut entry.key, &mut entry.value]),
                    EntryExpr::StructField(_) => None,
                });
                (self.all(entries.flatten())?, None)
            }
            Expr::Select(select) => (self.rewrite(&mut select.operand)?, None),
            Expr::Literal(LiteralValue::String(text)) => (text.inner().len() / BYTES_PER_UNIT, None),
            Expr::Literal(LiteralValue::Bytes(bytes)) => (bytes.inner().len() / BYTES_PER_UNIT, None),
            Expr::Literal(_) | Expr::Ident(_) => (0, None),
            Expr::Struct(_) | Expr::Unspecified => return Err(unsupported("it builds a message")),
        };
        if let Some(function) = wrapper {
            wrap(node, function, None);
        }
        Ok(1 + size)
    }

    fn all<'n>(&mut self, nodes: impl IntoIterator<Item = &'n mut IdedExpr>) -> Result<usize, Failure> {
        nodes.into_iter().map(|node| self.rewrite(node)).sum()
    }

    /// Takes `device.driver` and `device.attributes["domain"].name`, by far the most common forms.
    fn plain_look_up(&mut self, node: &mut IdedExpr) -> bool {
        let Expr::Select(select) = &mut node.expr else { return false };
        if is_name(&select.operand, "device") {
            return matches!(select.field.as_str(), "driver" | "allowMultipleAllocations");
        }
        let Expr::Call(index) = &mut select.operand.expr else { return false };
        let is_plain = indexes_device(index)
            && matches!(index.args.get(1).map(|key| &key.expr), Some(Expr::Literal(LiteralValue::String(domain))) if domain.inner().len() < 64);
        if is_plain {
            index.func_name = DOMAIN.to_owned();
            self.names.iter_mut().for_each(|names| names.push(Str::new(&select.field)));
        }
        is_plain
    }

    fn call(&mut self, call: &mut CallExpr) -> Result<usize, Failure> {
        let multiplies = matches!(call.func_name.as_str(), "replace" | "join");
        match call.func_name.as_str() {
            "format" => return Err(unsupported("it formats a string")),
            "matches" => call.func_name = MATCHES.to_owned(),
            _ if indexes_device(call) => call.func_name = DOMAIN.to_owned(),
            _ => {}
        }
        let size = self.all(call.target.as_deref_mut().into_iter().chain(&mut call.args))?;
        let operands = call.target.as_deref_mut().into_iter().chain(&mut call.args);
        operands.filter(|_| multiplies).for_each(|operand| wrap(operand, MULTIPLIER, None));
        Ok(size)
    }

    /// A loop pays for all its turns before the first.
    fn comprehension(&mut self, each: &mut ComprehensionExpr) -> Result<usize, Failure> {
        let once = self.all([&mut each.iter_range, &mut each.accu_init])?;
        let outer = self.variables.len();
        let declared = [&each.iter_var, &each.accu_var].into_iter().chain(&each.iter_var2);
        self.variables.extend(declared.filter(|name| !name.starts_with('@')).cloned());
        let (turn, result) = (self.all([&mut each.loop_cond, &mut each.loop_step])?, self.rewrite(&mut each.result)?);
        self.variables.truncate(outer);
        wrap(&mut each.iter_range, LOOP, Some(turn));
        Ok(once + result)
    }
}

fn wrap(node: &mut IdedExpr, function: &str, weight: Option<usize>) {
    let weight =
        weight.map(|weight| IdedExpr { id: node.id, expr: Expr::Literal(LiteralValue::Int((weight as i64).into())) });
    let args = [mem::take(node)].into_iter().chain(weight).collect();
    node.expr = Expr::Call(CallExpr { func_name: function.to_owned(), target: None, args });
}

fn is_name(node: &IdedExpr, wanted: &str) -> bool {
    matches!(&node.expr, Expr::Ident(name) if name == wanted)
}

fn indexes_device(call: &CallExpr) -> bool {
    let indexed = call.args.first().map(|indexed| &indexed.expr);
    call.func_name == operators::INDEX
        && matches!(indexed, Some(Expr::Select(select)) if is_name(&select.operand, "device"))
}

/// `cel.bind(name, value, result)` is a loop over nothing, whose accumulator is the name.
fn binding(call: &mut CallExpr) -> Option<Expr> {
    let is_binding = call.func_name == "bind" && is_name(call.target.as_ref()?, "cel");
    let [IdedExpr { id, expr: Expr::Ident(name) }, value, result] = call.args.as_mut_slice() else { return None };
    let never = || IdedExpr { id: *id, expr: Expr::Literal(LiteralValue::Null) };
    is_binding.then(|| {
        Expr::Comprehension(Box::new(ComprehensionExpr {
            iter_range: IdedExpr { id: *id, expr: Expr::List(ListExpr::default()) },
            iter_var: "@unused".to_owned(),
            iter_var2: None,
            accu_var: name.clone(),
            accu_init: mem::take(value),
            loop_cond: never(),
            loop_step: never(),
            result: mem::take(result),
        }))
    })
}
