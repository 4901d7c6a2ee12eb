//! `podfit status` and the `WorkloadDiagnosis`, on the saved clusters in `clusters/`.
//!
//! Those were recorded from real controllers, kubelets and Kueue, or written from their source and from public reports.
//! Each has an object on each line, cut down to what bears on the answer.

mod files;
mod live;
mod saved;
mod variations;
