//! A loopback TCP relay to the API server, which stands for a load balancer or for an HTTP proxy.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::thread;

use parking_lot::Mutex;

#[derive(Clone, Default)]
pub struct Relay {
    /// Connections carry data only in the generation that they were opened in.
    generation: Arc<AtomicUsize>,
    /// The `CONNECT` lines so far.
    pub tunnels: Arc<Mutex<Vec<String>>>,
}

impl Relay {
    /// Whatever host a tunnel asks for, it leads to `upstream`, a loopback port.
    pub fn start(port: u16, upstream: u16) -> Self {
        let (relay, listener) = (Self::default(), TcpListener::bind(("127.0.0.1", port)).expect("a free port"));
        let shared = relay.clone();
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let relay = shared.clone();
                thread::spawn(move || relay.serve(client, upstream).ok());
            }
        });
        relay
    }

    /// The open connections go dead, in both directions and without a reset. New ones work.
    pub fn fail_over(&self) {
        self.generation.fetch_add(1, SeqCst);
    }

    fn serve(&self, mut client: TcpStream, upstream: u16) -> io::Result<()> {
        let (generation, mut from_client) = (self.generation.load(SeqCst), BufReader::new(client.try_clone()?));
        if from_client.fill_buf()?.starts_with(b"CONNECT") {
            let head: Vec<_> =
                from_client.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
            self.tunnels.lock().extend(head.into_iter().next());
            client.write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
        }
        let server = TcpStream::connect(("127.0.0.1", upstream))?;
        thread::scope(|scope| {
            scope.spawn(|| self.pump(from_client, &server, generation));
            self.pump(&server, &client, generation)
        })
    }

    fn pump(&self, mut from: impl Read, mut to: &TcpStream, generation: usize) -> io::Result<()> {
        let mut buffer = [0; 16 << 10];
        to.set_nodelay(true)?;
        loop {
            match (from.read(&mut buffer).unwrap_or(0), self.generation.load(SeqCst) == generation) {
                (0, true) => return to.shutdown(Shutdown::Write),
                (0, false) => return Ok(()),
                (count, true) => to.write_all(&buffer[..count])?,
                (_, false) => {}
            }
        }
    }
}
