//! The words for what the filters report.

mod blockers;
pub mod devices;
mod outages;
pub mod uncertainties;
