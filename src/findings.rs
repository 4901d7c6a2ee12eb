//! What rules are, and how they report. It is the same at every stage.
//!
//! A [`Rule`] looks at the context of its [`Subject`], and tells a [`Recorder`] what it finds: [`Finding`]s, each with a
//! [`Code`], and [`Advice`]. What only one subject has, such as a cause or edits to prove, goes in that subject's `Facts`.

mod advice;
pub mod errors;
mod recorder;
mod rule;
pub mod size;
pub mod summary;

#[cfg(test)]
pub use self::rule::codes_of;
pub use self::{
    advice::{Advice, Rank},
    recorder::{Code, Finding, Findings, Recorded, Recorder, Weight},
    rule::{Rule, Subject},
};
