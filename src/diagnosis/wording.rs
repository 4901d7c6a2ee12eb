//! The words for what the filters report.

mod blockers;
pub mod devices;
pub mod uncertainties;
