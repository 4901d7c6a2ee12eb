//! A small blocking client for the API server, acting as its administrator.

use std::collections::HashMap;
use std::fmt;
use std::sync::Mutex;

use serde_json::{Value, json};
use ureq::Agent;
use ureq::http::Request;
use ureq::tls::TlsConfig;

use crate::objects::{items, name, namespace, text};
use crate::wait::PATIENCE;

/// A refusal by the server, or with `status` 0 a failure to reach it.
#[derive(Debug)]
pub struct ApiError {
    pub status: u16,
    pub message: String,
}

impl fmt::Display for ApiError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} (status {})", self.message, self.status)
    }
}

impl std::error::Error for ApiError {}

#[derive(Clone)]
struct Resource {
    plural: String,
    namespaced: bool,
}

/// Objects are addressed by example: any value with their `apiVersion`, `kind`, name and namespace will do.
/// Threads may share one client.
pub struct Api {
    agent: Agent,
    url: String,
    token: String,
    resources: Mutex<HashMap<(String, String), Resource>>,
}

impl Api {
    pub(crate) fn new(url: String, token: String) -> Self {
        let agent = Agent::config_builder()
            .tls_config(loopback_tls())
            .proxy(None)
            .http_status_as_error(false)
            .timeout_global(Some(PATIENCE))
            .max_idle_connections(32)
            .max_idle_connections_per_host(32)
            .build()
            .into();
        Self { agent, url, token, resources: Mutex::default() }
    }

    pub fn url(&self) -> &str {
        &self.url
    }

    /// Any request. A `PATCH` is a JSON patch if its body is an array, and else a merge patch. An answer that is not
    /// JSON comes back as a string.
    pub fn try_request(&self, method: &str, path: &str, body: Option<&Value>) -> Result<Value, ApiError> {
        let content_type = match (method, body) {
            ("PATCH", Some(Value::Array(_))) => "application/json-patch+json",
            ("PATCH", _) => "application/merge-patch+json",
            _ => "application/json",
        };
        let failure =
            |status, cause: &dyn fmt::Display| ApiError { status, message: format!("{method} {path}: {cause}") };
        let request = Request::builder()
            .method(method)
            .uri(format!("{}{path}", self.url))
            .header("Authorization", format!("Bearer {}", self.token))
            .header("Content-Type", content_type)
            .body(body.map(Value::to_string).unwrap_or_default())
            .map_err(|error| failure(0, &error))?;
        let mut response = self.agent.run(request).map_err(|error| failure(0, &error))?;
        let answer = response.body_mut().with_config().limit(u64::MAX).read_to_string();
        let answer = answer.map_err(|error| failure(0, &error))?;
        let answer = serde_json::from_str(&answer).unwrap_or(Value::String(answer));
        if response.status().is_success() {
            return Ok(answer);
        }
        Err(failure(response.status().as_u16(), answer.get("message").unwrap_or(&answer)))
    }

    #[track_caller]
    pub fn request(&self, method: &str, path: &str, body: Option<&Value>) -> Value {
        succeed(self.try_request(method, path, body))
    }

    /// Whether the server has this kind.
    pub fn serves(&self, api_version: &str, kind: &str) -> bool {
        self.resource(api_version, kind).is_ok()
    }

    /// The object's own URL path.
    #[track_caller]
    pub fn path(&self, object: &Value) -> String {
        succeed(self.try_path(object))
    }

    /// Creates the object, and then writes its `status` as the component that owns it would.
    pub fn try_create(&self, object: &Value) -> Result<Value, ApiError> {
        let collection = self.collection_of(object)?;
        let created = self.try_request("POST", &format!("{collection}?fieldValidation=Strict"), Some(object))?;
        match object.get("status") {
            // A node is the one built-in kind that is created with its status.
            Some(status) if object["kind"] != "Node" && created["status"] != *status => {
                let path = format!("{collection}/{}/status", name(&created));
                self.try_request("PATCH", &path, Some(&json!({"status": status})))
            }
            _ => Ok(created),
        }
    }

    #[track_caller]
    pub fn create(&self, object: &Value) -> Value {
        succeed(self.try_create(object))
    }

    /// `None` if the object, or its kind, does not exist.
    #[track_caller]
    pub fn get(&self, object: &Value) -> Option<Value> {
        unless_absent(self.try_path(object).and_then(|path| self.try_request("GET", &path, None)))
    }

    /// Every object of a kind, in all namespaces.
    #[track_caller]
    pub fn list(&self, api_version: &str, kind: &str) -> Vec<Value> {
        self.list_where(api_version, kind, "")
    }

    /// As [`Self::list`], with a query such as `fieldSelector=spec.nodeName=a` or `labelSelector=app=web`.
    #[track_caller]
    pub fn list_where(&self, api_version: &str, kind: &str, query: &str) -> Vec<Value> {
        let plural = succeed(self.resource(api_version, kind)).plural;
        let mut list = self.request("GET", &format!("{}/{plural}?{query}", root(api_version)), None);
        let Value::Array(mut objects) = list["items"].take() else { return Vec::new() };
        for object in &mut objects {
            object["apiVersion"] = api_version.into();
            object["kind"] = kind.into();
        }
        objects
    }

    /// Applies a merge patch, or a JSON patch if `patch` is an array.
    #[track_caller]
    pub fn patch(&self, object: &Value, patch: &Value) -> Value {
        self.request("PATCH", &self.path(object), Some(patch))
    }

    /// Merges `status` into the object's status.
    #[track_caller]
    pub fn patch_status(&self, object: &Value, status: &Value) -> Value {
        self.request("PATCH", &format!("{}/status", self.path(object)), Some(&json!({"status": status})))
    }

    /// Removes the object at once, if it exists, in spite of grace periods and finalizers.
    #[track_caller]
    pub fn delete(&self, object: &Value) {
        let Some(path) = unless_absent(self.try_path(object)) else { return };
        let options = json!({"gracePeriodSeconds": 0, "propagationPolicy": "Background"});
        let remains = unless_absent(self.try_request("DELETE", &path, Some(&options))).unwrap_or_default();
        // The API server clears a definition's finalizer itself, once it has removed the instances.
        if !items(&remains["metadata"]["finalizers"]).is_empty() && object["kind"] != "CustomResourceDefinition" {
            unless_absent(self.try_request("PATCH", &path, Some(&json!({"metadata": {"finalizers": null}}))));
        }
    }

    /// Starts a graceful deletion. With no kubelet to finish it, a placed pod stays terminating.
    #[track_caller]
    pub fn terminate(&self, pod: &Value) -> Value {
        self.request("DELETE", &self.path(pod), Some(&json!({"gracePeriodSeconds": 3600})))
    }

    fn try_path(&self, object: &Value) -> Result<String, ApiError> {
        Ok(format!("{}/{}", self.collection_of(object)?, name(object)))
    }

    fn collection_of(&self, object: &Value) -> Result<String, ApiError> {
        let api_version = text(&object["apiVersion"]);
        let Resource { plural, namespaced } = self.resource(api_version, text(&object["kind"]))?;
        let scope = if namespaced { format!("/namespaces/{}", namespace(object)) } else { String::new() };
        Ok(format!("{}{scope}/{plural}", root(api_version)))
    }

    fn resource(&self, api_version: &str, kind: &str) -> Result<Resource, ApiError> {
        let key = (api_version.to_owned(), kind.to_owned());
        let mut known = self.resources.lock().expect("discovery does not panic");
        if !known.contains_key(&key) {
            let listing = self.try_request("GET", &root(api_version), None)?;
            for entry in items(&listing["resources"]).iter().filter(|entry| !text(&entry["name"]).contains('/')) {
                let resource =
                    Resource { plural: text(&entry["name"]).into(), namespaced: entry["namespaced"] == true };
                known.insert((api_version.into(), text(&entry["kind"]).into()), resource);
            }
        }
        known
            .get(&key)
            .cloned()
            .ok_or_else(|| ApiError { status: 404, message: format!("{api_version} has no {kind}") })
    }
}

fn root(api_version: &str) -> String {
    if api_version == "v1" { "/api/v1".into() } else { format!("/apis/{api_version}") }
}

#[track_caller]
fn succeed<T>(outcome: Result<T, ApiError>) -> T {
    match outcome {
        Ok(answer) => answer,
        Err(error) => panic!("{error}"),
    }
}

#[track_caller]
fn unless_absent<T>(outcome: Result<T, ApiError>) -> Option<T> {
    match outcome {
        Err(ApiError { status: 404, .. }) => None,
        other => Some(succeed(other)),
    }
}

/// For our own servers on loopback, whose certificates they signed themselves.
pub fn loopback_tls() -> TlsConfig {
    #[allow(deprecated, reason = "kube's default provider, and loopback needs no post-quantum keys")]
    let provider = rustls::crypto::ring::default_provider().into();
    TlsConfig::builder().unversioned_rustls_crypto_provider(provider).disable_verification(true).build()
}
