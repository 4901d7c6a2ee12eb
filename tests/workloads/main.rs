//! `podfit status` and the `WorkloadDiagnosis`, on the saved clusters in `clusters/`.
//!
//! Those were recorded from real controllers, kubelets and Kueue, or written from their source and from public reports.
//! Each has an object on each line, cut down to what bears on the answer. Beside each `NAME.json`, `NAME.yaml` has
//! that answer, in the fields of `expected::Expected`. The answers are model-labelled.
//!
//! `reports/` has the same for public reports that were rebuilt, with invented names, before podfit was run on them.

mod all_clear;
mod expected;
mod files;
mod live;
mod risks;
mod running;
mod saved;
mod variations;
