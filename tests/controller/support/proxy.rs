//! A loopback HTTP proxy that records requests and injects faults. `kubectl proxy` behind it adds TLS and the token.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use serde_json::{Value, json};

#[derive(Clone, Debug)]
pub struct Request {
    pub method: String,
    /// The path and the query.
    pub target: String,
    pub time: Instant,
}

impl Request {
    pub fn is_write(&self) -> bool {
        self.method != "GET"
    }

    pub fn is_watch(&self) -> bool {
        self.target.contains("watch=true")
    }

    /// Whether it addresses this resource, such as `pods`, or one object of it.
    pub fn is_for(&self, plural: &str) -> bool {
        self.target.split(['/', '?']).any(|part| part == plural)
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Fault {
    /// Answers with this status, and passes nothing on.
    Refuse(u16),
    /// Answers as a server that sheds load does: 429 in plain text, with these seconds in `Retry-After`.
    Throttle(u64),
    /// Passes the request on this much later.
    Delay(Duration),
    /// Neither answers nor passes the request on.
    Hang,
    /// Passes the request on, but never answers.
    LoseAnswer,
}

type Rule = Box<dyn Fn(&Request) -> Option<Fault> + Send>;

#[derive(Default)]
struct State {
    requests: Mutex<Vec<Request>>,
    rule: Mutex<Option<Rule>>,
    /// The client ends of watches. Whoever writes to one holds its lock, so that lines stay whole.
    watches: Mutex<Vec<Arc<Mutex<TcpStream>>>>,
    watches_muted: AtomicBool,
}

pub struct Proxy {
    port: u16,
    state: Arc<State>,
}

impl Proxy {
    /// `upstream` is the loopback port of a `kubectl proxy`, which may still be starting.
    pub fn start(upstream: u16) -> Self {
        testbed::wait_for("kubectl proxy", || TcpStream::connect(("127.0.0.1", upstream)).ok());
        let listener = TcpListener::bind(("127.0.0.1", 0)).expect("a loopback port");
        let proxy = Self { port: listener.local_addr().expect("a bound socket").port(), state: Arc::default() };
        let state = proxy.state.clone();
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let state = state.clone();
                // Either side may hang up at any time, and the other then sees the same.
                thread::spawn(move || state.serve(client, upstream).ok());
            }
        });
        proxy
    }

    /// The text of a kubeconfig that leads through the proxy.
    pub fn kubeconfig(&self) -> String {
        let config = json!({
            "apiVersion": "v1", "kind": "Config", "current-context": "proxy",
            "clusters": [{"name": "proxy", "cluster": {"server": format!("http://127.0.0.1:{}", self.port)}}],
            "users": [{"name": "proxy", "user": {}}],
            "contexts": [{"name": "proxy", "context": {"cluster": "proxy", "user": "proxy", "namespace": "podfit-system"}}],
        });
        config.to_string()
    }

    /// The requests so far that match, oldest first, those that met a fault included.
    pub fn requests(&self, matching: impl Fn(&Request) -> bool) -> Vec<Request> {
        self.state.requests.lock().iter().filter(|request| matching(request)).cloned().collect()
    }

    pub fn inject(&self, fault: Fault, matching: impl Fn(&Request) -> bool + Send + 'static) {
        *self.state.rule.lock() = Some(Box::new(move |request| matching(request).then_some(fault)));
    }

    /// Lets new requests through. Those that hang stay hanging.
    pub fn heal(&self) {
        self.state.rule.lock().take();
    }

    /// Drops what watches report, until they are expired.
    pub fn mute_watches(&self) {
        self.state.watches_muted.store(true, Ordering::SeqCst);
    }

    /// Ends every watch as the server does when a client has fallen too far behind.
    pub fn expire_watches(&self) {
        let expired = format!("{}\n", json!({"type": "ERROR", "object": failure(410)}));
        let mut watches = self.state.watches.lock();
        for watch in watches.drain(..) {
            let mut client = watch.lock();
            // Fails for a watch that has ended already.
            client.write_all(expired.as_bytes()).and_then(|()| client.shutdown(Shutdown::Both)).ok();
        }
        self.state.watches_muted.store(false, Ordering::SeqCst);
    }
}

impl State {
    /// One request per connection. HTTP/1.0 upstream keeps chunked encoding out of the answer.
    fn serve(&self, mut client: TcpStream, upstream: u16) -> io::Result<()> {
        client.set_nodelay(true)?;
        let mut reader = BufReader::new(client.try_clone()?);
        let head = read_head(&mut reader)?;
        let mut body = vec![0; content_length(&head)];
        reader.read_exact(&mut body)?;
        let mut words = head.split(' ').map(str::to_owned);
        let (method, target) = (words.next().unwrap_or_default(), words.next().unwrap_or_default());
        let request = Request { method, target, time: Instant::now() };
        let fault = self.rule.lock().as_ref().and_then(|rule| rule(&request));

        let forward = || {
            let mut server = TcpStream::connect(("127.0.0.1", upstream))?;
            server.write_all(&[head.replacen("HTTP/1.1", "HTTP/1.0", 1).as_bytes(), &body].concat())?;
            io::Result::Ok(BufReader::new(server))
        };
        let record = || self.requests.lock().push(request.clone());
        if let Some(Fault::Delay(delay)) = fault {
            thread::sleep(delay);
        }
        match fault {
            Some(Fault::Throttle(seconds)) => {
                record();
                write!(client, "HTTP/1.0 429 Too Many Requests\r\nRetry-After: {seconds}\r\n\r\nToo many requests")
            }
            Some(Fault::Refuse(status)) => {
                record();
                write!(
                    client,
                    "HTTP/1.0 {status} Injected\r\nContent-Type: application/json\r\n\r\n{}",
                    failure(status)
                )
            }
            Some(Fault::Hang) => {
                record();
                discard(&mut reader)
            }
            Some(Fault::LoseAnswer) => {
                discard(&mut forward()?)?;
                record();
                discard(&mut reader)
            }
            _ if request.is_watch() => {
                let mut answer = forward()?;
                client.write_all(read_head(&mut answer)?.as_bytes())?;
                let client = Arc::new(Mutex::new(client));
                self.watches.lock().push(client.clone());
                record();
                let outcome = self.relay_watch(answer, &client);
                client.lock().shutdown(Shutdown::Both).and(outcome)
            }
            _ => {
                record();
                io::copy(&mut forward()?, &mut client).map(drop)
            }
        }
    }

    fn relay_watch(&self, answer: impl BufRead, client: &Mutex<TcpStream>) -> io::Result<()> {
        for line in answer.lines() {
            let line = line? + "\n";
            if !self.watches_muted.load(Ordering::SeqCst) {
                client.lock().write_all(line.as_bytes())?;
            }
        }
        Ok(())
    }
}

fn read_head(reader: &mut impl BufRead) -> io::Result<String> {
    let mut head = String::new();
    while !head.ends_with("\r\n\r\n") {
        if reader.read_line(&mut head)? == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
    }
    Ok(head)
}

fn content_length(head: &str) -> usize {
    let length = |line: &str| line.to_ascii_lowercase().strip_prefix("content-length:")?.trim().parse().ok();
    head.lines().find_map(length).unwrap_or(0)
}

/// Reads until the other side hangs up.
fn discard(reader: &mut impl Read) -> io::Result<()> {
    io::copy(reader, &mut io::sink()).map(drop)
}

fn failure(status: u16) -> Value {
    let reason = match status {
        403 => "Forbidden",
        409 => "Conflict",
        410 => "Expired",
        429 => "TooManyRequests",
        _ => "InternalError",
    };
    json!({
        "apiVersion": "v1", "kind": "Status", "status": "Failure",
        "code": status, "reason": reason, "message": "injected by the test",
    })
}
