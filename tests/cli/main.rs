//! The command line, run as a user runs it.

mod admission;
mod answers;
#[path = "../../examples/demo/bad_day.rs"]
mod bad_day;
mod bundles;
mod crowds;
mod docs;
mod files;
mod flags;
mod integrations;
mod live;
mod plan;
mod program;
mod quotas;
#[path = "../controller/support/relay.rs"]
mod relay;
#[path = "../../examples/demo/situations.rs"]
mod situations;
mod snapshots;
mod wait;
mod what_if;
mod what_if_scheduler;
