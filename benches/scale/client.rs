//! An API client that can attach to a cluster that another process started, and is cheap enough to load one.

use std::io::{self, BufRead, BufReader, Write};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;
use std::time::Duration;

use serde_json::Value;
use ureq::http::{Request, Response};
use ureq::{Agent, Body};

const CONNECTIONS: usize = 16;
/// Enough for the slowest step on the largest cluster.
pub const PATIENCE: Duration = Duration::from_secs(900);

pub struct Client {
    agent: Agent,
    url: String,
    token: String,
}

impl Client {
    pub fn new(url: &str, token: &str) -> Self {
        let config = Agent::config_builder()
            .tls_config(testbed::loopback_tls())
            .proxy(None)
            .http_status_as_error(false)
            .timeout_global(Some(PATIENCE))
            .max_idle_connections(CONNECTIONS)
            .max_idle_connections_per_host(CONNECTIONS);
        Self { agent: config.build().into(), url: url.into(), token: token.into() }
    }

    pub fn text(&self, path: &str) -> String {
        String::from_utf8(read(self.send("GET", path, "*/*", &Value::Null))).expect("a textual answer")
    }

    pub fn json(&self, method: &str, path: &str, body: &Value) -> Value {
        serde_json::from_slice(&read(self.send(method, path, "application/json", body))).expect("an answer in JSON")
    }

    /// Ignores the answer, and so asks for the encoding that costs the server least.
    pub fn write(&self, method: &str, path: &str, body: &Value) {
        read(self.send(method, path, "application/vnd.kubernetes.protobuf, application/json", body));
    }

    /// Returns the number of bytes.
    pub fn download(&self, path: &str, file: &mut impl Write) -> u64 {
        let mut answer = self.send("GET", path, "application/json", &Value::Null).into_body().into_reader();
        io::copy(&mut answer, file).expect("a whole answer, and room for it")
    }

    /// The objects of a collection as they appear or change. The watch is open on return.
    pub fn watch(&self, collection: &str) -> impl Iterator<Item = Value> + use<> {
        let response =
            self.send("GET", &format!("{collection}?watch=true&resourceVersion=0"), "application/json", &Value::Null);
        BufReader::new(response.into_body().into_reader()).lines().map(|line| {
            let mut event: Value = serde_json::from_str(&line.expect("an event in time")).expect("an event in JSON");
            event["object"].take()
        })
    }

    fn send(&self, method: &str, path: &str, accept: &str, body: &Value) -> Response<Body> {
        let request = Request::builder()
            .method(method)
            .uri(format!("{}{path}", self.url))
            .header("Authorization", format!("Bearer {}", self.token))
            .header("Accept", accept)
            .header("Content-Type", if method == "PATCH" { "application/merge-patch+json" } else { "application/json" })
            .body(if body.is_null() { String::new() } else { body.to_string() })
            .expect("a valid request");
        let response = self.agent.run(request).unwrap_or_else(|error| panic!("{method} {path}: {error}"));
        let status = response.status();
        assert!(status.is_success(), "{method} {path}: {status}: {}", String::from_utf8_lossy(&read(response)));
        response
    }
}

fn read(response: Response<Body>) -> Vec<u8> {
    response.into_body().into_with_config().limit(u64::MAX).read_to_vec().expect("a whole answer")
}

/// Calls `work` with each number below `count`, on one thread for each connection.
pub fn in_parallel(count: usize, work: impl Fn(usize) + Sync) {
    let next = AtomicUsize::new(0);
    let claim = || Some(next.fetch_add(1, Ordering::Relaxed)).filter(|&index| index < count);
    thread::scope(|scope| {
        for _ in 0..CONNECTIONS {
            scope.spawn(|| std::iter::from_fn(claim).for_each(&work));
        }
    });
}
