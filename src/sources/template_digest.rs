//! Reads the manifests of a release.
