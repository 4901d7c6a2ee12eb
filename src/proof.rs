//! Whether a change works. Pure, and the only source of a verdict and of the mark `verified`.
//!
//! A [`Trial`] plays a scenario in its likeliest course. It then proves that there is room in every other, or else
//! searches the others for one that ends worse. A [`Forecast`] counts each workload's ready pods in those courses, a
//! [`Proof`] says what a remedy's operations do in them, and [`Provisioning`] finds the nodes with which all end well.

mod covering;
mod crowd;
mod forecast;
mod impact;
mod provisioning;
mod remedy;
mod room;
mod trial;
mod unknown;

pub use self::{
    crowd::{Crowd, is_meant_for},
    forecast::Forecast,
    impact::{Failure, Impact, ReadyNow},
    provisioning::Provisioning,
    remedy::{Doubt, Proof, suits_template},
    trial::{Certainty, Effort, Ending, Trial},
    unknown::Unknown,
};
