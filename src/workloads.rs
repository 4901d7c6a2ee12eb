//! Why a workload lacks its pods.
