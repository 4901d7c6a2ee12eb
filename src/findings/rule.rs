//! What a rule is.

use super::{Code, Recorder};

/// What one list of rules is about, such as a pod that has no node. A context implements it, with `'static` for its
/// lifetime, so that its rules can be constants.
pub trait Subject {
    /// What a rule may look at.
    type Context<'a>;
    /// What a rule may record besides findings and advice.
    type Facts;
}

pub struct Rule<S: Subject> {
    /// The codes that its file declares.
    #[cfg_attr(not(test), expect(dead_code, reason = "a test writes the page of findings from them"))]
    pub codes: &'static [Code],
    pub detect: for<'a> fn(&S::Context<'a>, &mut Recorder<'_, S::Facts>),
}

impl<Facts> Recorder<'_, Facts> {
    pub fn run<S: Subject<Facts = Facts>>(&mut self, rules: &[Rule<S>], cx: &S::Context<'_>) {
        rules.iter().for_each(|rule| (rule.detect)(cx, self));
    }

    /// Stops at the first rule that states the cause.
    pub fn decide<S: Subject<Facts = Facts>>(&mut self, rules: &[Rule<S>], cx: &S::Context<'_>) {
        for rule in rules {
            if self.found.lead().is_none() {
                (rule.detect)(cx, self);
            }
        }
    }
}

#[cfg(test)]
pub fn codes_of<S: Subject>(rules: &[Rule<S>]) -> Vec<Code> {
    rules.iter().flat_map(|rule| rule.codes).copied().collect()
}
