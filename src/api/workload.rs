//! The `WorkloadDiagnosis` resource.
