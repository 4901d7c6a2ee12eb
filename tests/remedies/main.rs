//! podfit's remedies keep their promises on a real control plane.

mod commands;
mod kubelet;
mod living;
mod steps;

const PODFIT: &str = env!("CARGO_BIN_EXE_podfit");
