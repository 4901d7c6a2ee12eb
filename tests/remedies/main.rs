//! podfit's remedies keep their promises on a real control plane.

mod any_order;
mod commands;
#[path = "../../benches/fleet/dump.rs"]
pub mod dump;
#[path = "../../benches/fleet/mod.rs"]
pub mod fleet;
mod kubelet;
mod living;
#[path = "../../benches/plan/packing.rs"]
pub mod packing;
#[path = "../../benches/plan/scene.rs"]
pub mod scene;
mod steps;

const PODFIT: &str = env!("CARGO_BIN_EXE_podfit");
