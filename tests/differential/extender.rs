//! A scheduler extender that notes which nodes passed the plugins, and then refuses them all so that nothing is bound.

use std::collections::{BTreeSet, HashMap};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

use serde_json::{Value, json};
use testbed::objects::{items, text};

const REFUSAL: &str = r#"{"NodeNames": []}"#;

/// The nodes that reached the extender, by pod UID.
type Passed = Mutex<HashMap<String, BTreeSet<String>>>;

pub struct Extender {
    port: u16,
    passed: Arc<Passed>,
}

impl Extender {
    /// Serves on loopback until the test ends.
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let extender = Self { port: listener.local_addr().unwrap().port(), passed: Arc::default() };
        let passed = extender.passed.clone();
        thread::spawn(move || {
            for connection in listener.incoming().flatten() {
                let passed = passed.clone();
                // Each connection ends in an error, when its scheduler is killed.
                thread::spawn(move || serve(&connection, &passed).ok());
            }
        });
        extender
    }

    /// Its entry in a scheduler's configuration.
    pub fn configuration(&self) -> Value {
        let url = format!("http://127.0.0.1:{}", self.port);
        json!({"urlPrefix": url, "filterVerb": "filter", "nodeCacheCapable": true, "httpTimeout": "60s"})
    }

    /// The nodes that passed for a pod. The scheduler does not call when there are none.
    pub fn take_passed(&self, pod: &Value) -> BTreeSet<String> {
        self.passed.lock().unwrap().remove(text(&pod["metadata"]["uid"])).unwrap_or_default()
    }
}

fn serve(mut connection: &TcpStream, passed: &Passed) -> io::Result<()> {
    let mut reader = BufReader::new(connection);
    loop {
        let call: Value = serde_json::from_slice(&read_body(&mut reader)?)?;
        let nodes = items(&call["NodeNames"]).iter().map(|node| text(node).to_owned());
        passed.lock().unwrap().insert(text(&call["Pod"]["metadata"]["uid"]).into(), nodes.collect());
        let head = format!("HTTP/1.1 200 OK\r\nContent-Length: {}\r\n\r\n", REFUSAL.len());
        connection.write_all((head + REFUSAL).as_bytes())?;
    }
}

fn read_body(reader: &mut BufReader<&TcpStream>) -> io::Result<Vec<u8>> {
    let mut length = 0;
    for line in reader.by_ref().lines() {
        let line = line?.to_lowercase();
        if line.is_empty() {
            break;
        }
        if let Some(value) = line.strip_prefix("content-length:") {
            length = value.trim().parse().map_err(io::Error::other)?;
        }
    }
    let mut body = vec![0; length];
    reader.read_exact(&mut body)?;
    Ok(body)
}
