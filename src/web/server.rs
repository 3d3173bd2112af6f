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
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinHandle;
use tokio::time::timeout;
use tokio_rustls::TlsAcceptor;
use tracing::warn;

use super::config;
use super::response::{Response, plain};
use crate::limits::{CONNECTIONS, REQUEST_TIME, RESPONSE_TIME};

const HEAD_BYTES: usize = 32 << 10;
/// `accept` most likely fails for lack of file descriptors, which takes a moment to pass.
const PAUSE_AFTER_ERROR: Duration = Duration::from_millis(100);

/// Answers `GET` and `HEAD` with `respond`, for ever.
pub async fn serve<F>(
    listener: TcpListener,
    tls_config: Option<PathBuf>,
    respond: impl Fn(Parts) -> F + Clone + Send + Sync + 'static,
) where
    F: Future<Output = Response> + Send + 'static,
{
    let mut connections = VecDeque::new();
    let mut has_warned = false;
    loop {
        let Ok((stream, _)) = listener.accept().await else {
            tokio::time::sleep(PAUSE_AFTER_ERROR).await;
            continue;
        };
        let tls = match tls_config.as_deref().map(config::reload).transpose() {
            Ok(tls) => tls,
            Err(error) => {
                if !has_warned {
                    warn!("{error:#}. Connections are refused until it is mended");
                }
                has_warned = true;
                continue;
            }
        };
        has_warned = false;
        make_room(&mut connections);
        let connection = serve_connection(stream, tls, respond.clone());
        let task = tokio::spawn(timeout(REQUEST_TIME + RESPONSE_TIME, connection));
        connections.push_back(task);
    }
}

/// Closes the oldest connection at the limit, so that idle clients cannot lock a scraper out.
fn make_room<T>(connections: &mut VecDeque<JoinHandle<T>>) {
    connections.retain(|task| !task.is_finished());
    if connections.len() >= CONNECTIONS
        && let Some(oldest) = connections.pop_front()
    {
        oldest.abort();
    }
}

/// An error here is the client's, and there is nobody to report it to.
async fn serve_connection<F>(
    stream: TcpStream,
    tls: Option<TlsAcceptor>,
    respond: impl Fn(Parts) -> F,
) -> anyhow::Result<()>
where
    F: Future<Output = Response>,
{
    stream.set_nodelay(true)?;
    match tls {
        Some(tls) => {
            let stream = timeout(REQUEST_TIME, tls.accept(stream)).await??;
            exchange(stream, respond).await?;
        }
        None => exchange(stream, respond).await?,
    }
    Ok(())
}

async fn exchange<F>(
    stream: impl AsyncRead + AsyncWrite + Unpin,
    respond: impl Fn(Parts) -> F,
) -> hyper::Result<()>
where
    F: Future<Output = Response>,
{
    let respond = &respond;
    let service = service_fn(|request: http::Request<_>| async move {
        let (head, _) = request.into_parts();
        let response = match head.method {
            Method::GET | Method::HEAD => respond(head).await,
            _ => plain(
                StatusCode::METHOD_NOT_ALLOWED,
                "Only GET and HEAD are served.\n",
            ),
        };
        Ok::<_, Infallible>(response)
    });
    http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(REQUEST_TIME)
        .keep_alive(false)
        .half_close(true)
        .max_buf_size(HEAD_BYTES)
        .serve_connection(TokioIo::new(stream), service)
        .await
}
