//! An OTLP/HTTP collector that counts spans and drops them.

use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use anyhow::Result;
use bytes::Bytes;
use http::{Request, Response};
use http_body_util::{BodyExt, Empty};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use prost::Message;
use tokio::net::TcpListener;
use tokio::sync::oneshot;

use crate::generate::Truth;
use crate::page::{MetricsPage, ensure_equal};

// These types only lead down to the spans. Decoding their fields would make the receiver the slower
// end.
#[derive(Message)]
struct Export {
    #[prost(message, repeated, tag = "1")]
    resources: Vec<Resource>,
}

#[derive(Message)]
struct Resource {
    #[prost(message, repeated, tag = "2")]
    scopes: Vec<Scope>,
}

#[derive(Message)]
struct Scope {
    #[prost(bytes = "bytes", repeated, tag = "2")]
    spans: Vec<Bytes>,
}

#[derive(Default)]
struct Received {
    spans: AtomicU64,
    bytes: AtomicU64,
}

pub struct Receiver {
    address: SocketAddr,
    received: Arc<Received>,
    _stops_when_dropped: oneshot::Sender<()>,
}

impl Receiver {
    pub fn start() -> Result<Self> {
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_io()
            .build()?;
        let listener = runtime.block_on(TcpListener::bind("127.0.0.1:0"))?;
        let address = listener.local_addr()?;
        let received = Arc::<Received>::default();
        let (stop, stopped) = oneshot::channel();
        runtime.spawn(serve(listener, received.clone()));
        std::thread::spawn(move || runtime.block_on(stopped));
        Ok(Self {
            address,
            received,
            _stops_when_dropped: stop,
        })
    }

    pub fn flag(&self) -> String {
        format!("--otlp.endpoint=http://{}", self.address)
    }

    pub fn spans(&self) -> u64 {
        self.received.spans.load(Ordering::Relaxed)
    }

    pub fn bytes(&self) -> u64 {
        self.received.bytes.load(Ordering::Relaxed)
    }

    /// Which of the generator's bursts are stalls is the exporter's judgement, so their number
    /// comes from its page.
    pub fn check(&self, truth: &Truth, page: &MetricsPage) -> Result<()> {
        let stalls = page.sum("apiserver_log_stall_duration_seconds_count");
        let fewest = certain_spans(truth) as f64 + stalls;
        // An incident is counted as it begins, but has a span only once it is over.
        let most = fewest + page.sum("apiserver_log_incidents_total");
        let spans = self.spans() as f64;
        ensure_equal("spans", spans, spans.clamp(fewest, most))
    }
}

/// The number of spans other than stalls and incidents, in a log that has no record of every request.
pub fn certain_spans(truth: &Truth) -> u64 {
    truth.traces + truth.nested_traces + truth.steps + truth.webhook_failures
}

async fn serve(listener: TcpListener, received: Arc<Received>) {
    while let Ok((stream, _)) = listener.accept().await {
        let received = received.clone();
        let service = service_fn(move |request| count(request, received.clone()));
        tokio::spawn(http1::Builder::new().serve_connection(TokioIo::new(stream), service));
    }
}

async fn count(
    request: Request<Incoming>,
    received: Arc<Received>,
) -> Result<Response<Empty<Bytes>>> {
    let body = request.into_body().collect().await?.to_bytes();
    received
        .bytes
        .fetch_add(body.len() as u64, Ordering::Relaxed);
    let export = Export::decode(body)?;
    let scopes = export
        .resources
        .iter()
        .flat_map(|resource| &resource.scopes);
    received.spans.fetch_add(
        scopes.map(|scope| scope.spans.len() as u64).sum(),
        Ordering::Relaxed,
    );
    Ok(Response::builder()
        .header("content-type", "application/x-protobuf")
        .body(Empty::new())?)
}
