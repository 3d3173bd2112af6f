//! Accepts connections and bounds what each can hold. A connection carries one request.

use std::collections::VecDeque;
use std::convert::Infallible;
use std::path::PathBuf;
use std::time::Duration;

use http::request::Parts;
use http::{Method, StatusCode};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpListener;
use tokio::task::JoinHandle;
use tokio::time::timeout;
use tracing::warn;

use super::config;
use super::response::{Response, plain};
use crate::limits::{CONNECTIONS, REQUEST_TIME, RESPONSE_TIME};

const HEAD_BYTES: usize = 32 << 10;

/// Answers `GET` and `HEAD` with `respond`, for ever.
pub async fn serve<F>(
    listener: TcpListener,
    tls_config: Option<PathBuf>,
    respond: impl Fn(Parts) -> F + Clone + Send + Sync + 'static,
) where
    F: Future<Output = Response> + Send + 'static,
{
    let (mut connections, mut is_failing) = (VecDeque::<JoinHandle<_>>::new(), false);
    loop {
        let Ok((stream, _)) = listener.accept().await else {
            // Out of file descriptors, most likely.
            tokio::time::sleep(Duration::from_millis(100)).await;
            continue;
        };
        let loaded = tls_config.as_deref().map(config::reload).transpose();
        if let (Err(error), false) = (&loaded, std::mem::replace(&mut is_failing, loaded.is_err()))
        {
            warn!("{error:#}. Connections are refused until it is mended");
        }
        let Ok(tls) = loaded else { continue };
        // The oldest connection makes room, so that idle clients cannot lock a scraper out.
        connections.retain(|task| !task.is_finished());
        if connections.len() >= CONNECTIONS {
            connections.pop_front().inspect(JoinHandle::abort);
        }
        let _ = stream.set_nodelay(true);
        let respond = respond.clone();
        connections.push_back(tokio::spawn(timeout(
            REQUEST_TIME + RESPONSE_TIME,
            async move {
                match tls {
                    Some(tls) => {
                        exchange(
                            timeout(REQUEST_TIME, tls.accept(stream)).await.ok()?.ok()?,
                            respond,
                        )
                        .await
                    }
                    None => exchange(stream, respond).await,
                }
            },
        )));
    }
}

async fn exchange<F>(
    stream: impl AsyncRead + AsyncWrite + Unpin,
    respond: impl Fn(Parts) -> F,
) -> Option<()>
where
    F: Future<Output = Response>,
{
    let service = service_fn(|request: http::Request<_>| {
        let (request, _) = request.into_parts();
        let response =
            matches!(request.method, Method::GET | Method::HEAD).then(|| respond(request));
        async move {
            Ok::<_, Infallible>(match response {
                Some(response) => response.await,
                None => plain(
                    StatusCode::METHOD_NOT_ALLOWED,
                    "Only GET and HEAD are served.\n",
                ),
            })
        }
    });
    let mut builder = http1::Builder::new();
    builder
        .timer(TokioTimer::new())
        .header_read_timeout(REQUEST_TIME)
        .keep_alive(false)
        .half_close(true)
        .max_buf_size(HEAD_BYTES);
    builder
        .serve_connection(TokioIo::new(stream), service)
        .await
        .ok()
}
