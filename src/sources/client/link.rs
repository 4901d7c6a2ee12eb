//! The client, which is replaced when its connections may have died.
//!
//! After a load balancer's failover, open connections can stay silent without a reset. Each idle one in the pool would
//! then cost another request its whole timeout.

use std::time::Duration;

use kube::Client;
use parking_lot::Mutex;
use tokio::{sync::watch, time::Instant};
use tracing::debug;

use super::{Connection, Error, Failure};

/// A server that is merely slow must not be sent new connections all the time.
const SHORTEST_LIFE: Duration = Duration::from_secs(20);

pub struct Link {
    pub connection: Connection,
    /// The server and the proxy, for messages.
    pub route: String,
    client: watch::Sender<Client>,
    replaced_at: Mutex<Option<Instant>>,
}

impl Link {
    /// Fails only on a kubeconfig that cannot work: the server is not asked.
    pub async fn open(connection: &Connection) -> Result<Self, Error> {
        let (client, route) = connection.client().await?;
        Ok(Self { connection: connection.clone(), route, client: watch::Sender::new(client), replaced_at: None.into() })
    }

    pub fn client(&self) -> Client {
        self.client.borrow().clone()
    }

    pub async fn replaced(&self) {
        // The sender lives as long as `self`.
        self.client.subscribe().changed().await.ok();
    }

    /// Starts afresh after silence, or after credentials were refused: a plugin's certificate may have expired.
    pub async fn reconnect_after(&self, failure: &Failure) {
        let is_recent = self.replaced_at.lock().is_some_and(|time| time.elapsed() < SHORTEST_LIFE);
        if is_recent || !(failure.has_timed_out || failure.code == Some(401)) {
            return;
        }
        *self.replaced_at.lock() = Some(Instant::now());
        match self.connection.client().await {
            Ok((client, _)) => drop(self.client.send_replace(client)),
            Err(error) => debug!(%error, "keeping the old client"),
        }
    }
}
