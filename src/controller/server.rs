//! `/healthz`, `/readyz` and `/metrics`.

use std::{sync::Arc, time::Duration};

use axum::{Router, extract::State, response::IntoResponse, routing::get};
use http::{StatusCode, Uri, header::CONTENT_TYPE};
use tokio::{
    net::TcpListener,
    time::{Instant, sleep},
};
use tracing::error;

use super::{context::Context, scrape::exposition};

const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";
/// Just within the timeout of the chart's probe.
const LONGEST_WAIT: Duration = Duration::from_secs(55);
const POLL_PERIOD: Duration = Duration::from_millis(100);

pub async fn serve(context: Arc<Context>, listener: TcpListener) {
    let routes = Router::new()
        // An answer shows that the thread of the watches is not stuck. A restart would not cure the API server.
        .route("/healthz", get("ok\n"))
        .route("/readyz", get(readiness))
        .route("/metrics", get(metrics));
    if let Err(error) = axum::serve(listener, routes.with_state(context)).await {
        error!(%error, "cannot serve health checks");
    }
}

/// A standby is ready too, or a rollout would stall.
///
/// The kubelet makes a Warning event of every probe that fails, so with `?wait` the answer waits for the lists.
async fn readiness(State(context): State<Arc<Context>>, uri: Uri) -> impl IntoResponse {
    let began = Instant::now();
    let is_synced = || context.state.lock().is_synced();
    while uri.query() == Some("wait") && !is_synced() && began.elapsed() < LONGEST_WAIT {
        sleep(POLL_PERIOD).await;
    }
    if is_synced() { (StatusCode::OK, "ok\n") } else { (StatusCode::SERVICE_UNAVAILABLE, "not synced\n") }
}

async fn metrics(State(context): State<Arc<Context>>) -> Result<impl IntoResponse, StatusCode> {
    let text = exposition(&context.metrics, &context.state.lock()).map_err(|_| StatusCode::INTERNAL_SERVER_ERROR)?;
    Ok(([(CONTENT_TYPE, OPEN_METRICS)], text))
}
