//! The controller and its packaging, seen from outside, on a real control plane.
//!
//! Starting one costs more than most scenarios do, so a test plays several in turn. `PODFIT_TEST_SCENARIO` narrows a run
//! to those whose names contain it.

mod chart;
mod connecting;
mod failover;
mod faults;
mod image;
mod incidents;
mod installing;
mod lifecycle;
mod ordinary;
mod outages;
mod release;
mod risks;
mod startup;
mod support;
mod workloads;
