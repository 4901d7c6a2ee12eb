//! A real Kubernetes control plane on loopback, for podfit's tests, demo and benchmark.
//!
//! There is no kubelet: nodes and running pods are plain API objects, held here as [`serde_json::Value`].
//! Calls panic with the server's own words when they fail; those named `try_` return the error instead.
//!
//! | Variable | Meaning |
//! |---|---|
//! | `PODFIT_TEST_BIN` | A folder with `etcd`, the Kubernetes servers, `kubectl` and `helm`, to use as they are |
//! | `PODFIT_TEST_KUBERNETES` | The version to install from conda-forge otherwise |

mod api;
mod binaries;
mod control_plane;
mod controller;
mod expectations;
mod incident;
mod markers;
pub mod objects;
mod process;
pub mod random;
mod rehearsal;
mod replay;
mod settings;
mod stage;
mod wait;

pub use api::{Api, ApiError, loopback_tls};
pub use control_plane::ControlPlane;
pub use controller::{Controller, project_root};
pub use incident::Incident;
pub use process::{Process, free_port};
pub use rehearsal::Rehearsal;
pub use replay::Placement;
pub use settings::setting;
pub use stage::Stage;
pub use wait::{PATIENCE, poll, wait_for};
