//! What the reader of a forecast must know besides: what it cannot tell, what it assumes, and what the change destroys.

mod assumptions;
mod losses;
mod release;
mod unknowns;

pub use self::unknowns::{in_words, unread_for_admission};
use super::{Actions, Situation};
use crate::{
    api::Note,
    findings::{self, Findings, Subject},
    text::{Audience, Formatter, Readers},
};

pub const RULES: &[Rule] = &[unknowns::RULE, release::RULE, losses::RULE, assumptions::RULE];

type Rule = findings::Rule<Context<'static>>;
type Recorder<'a> = findings::Recorder<'a, ()>;

pub struct Context<'a> {
    situation: &'a Situation<'a>,
    /// `None` where no plan is made.
    actions: Option<&'a Actions>,
    f: Formatter<'static>,
}

impl Subject for Context<'static> {
    type Context<'a> = Context<'a>;
    type Facts = ();
}

pub fn of_plan(situation: &Situation<'_>, actions: &Actions) -> Vec<Note> {
    run(RULES, situation, Some(actions))
}

/// What the verdict on a release leaves out.
pub fn of_release(situation: &Situation<'_>) -> Vec<Note> {
    run(&[unknowns::RULE, release::RULE], situation, None)
}

fn run(rules: &[Rule], situation: &Situation<'_>, actions: Option<&Actions>) -> Vec<Note> {
    let cx = Context { situation, actions, f: Formatter::new("", Audience::Operator) };
    let mut out = Recorder { readers: Readers::of_cluster(), found: Findings::default() };
    out.run(rules, &cx);
    out.found.all.iter().map(|finding| finding.to(&cx.f)).collect()
}
