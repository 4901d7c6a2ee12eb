//! What a rule is.

use super::{Code, Recorder};

/// What one list of rules is about, such as a pod that has no node.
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
