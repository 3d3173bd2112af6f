//! Sends one encoded export request, over HTTP or gRPC.
//!
//! `opentelemetry-otlp`'s exporters fold every failure into one string and report a partial success as a success, which
//! is not enough to decide between holding, splitting and dropping. They also ignore the certificate variables.

use std::io::Write;

use anyhow::{Context, Result, bail, ensure};
use bytes::{Buf, BufMut, Bytes};
use flate2::write::GzEncoder;
use http::header::{CONTENT_ENCODING, CONTENT_TYPE, USER_AGENT};
use http::uri::PathAndQuery;
use http::{HeaderValue, Method, Request};
use http_body_util::{BodyExt, Full, Limited};
use hyper_rustls::{HttpsConnector, HttpsConnectorBuilder};
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::rt::TokioExecutor;
use tokio::runtime::Runtime;
use tonic::body::Body;
use tonic::codec::{Codec, CompressionEncoding, DecodeBuf, Decoder, EncodeBuf, Encoder};
use tonic::metadata::MetadataMap;

use super::settings::{Protocol, Settings, Signal};
use super::verdict::Verdict;
use crate::tls;

const RESPONSE_BYTES: usize = 4 << 20;

type Pool = hyper_util::client::legacy::Client<HttpsConnector<HttpConnector>, Body>;

/// Blocks its caller, and has a runtime of its own, so a slow collector holds up nothing else.
pub struct Client {
    pub settings: Settings,
    runtime: Runtime,
    tls: rustls::ClientConfig,
    pool: Option<Pool>,
}

impl Client {
    pub fn new(mut settings: Settings) -> Result<Self> {
        let name = HeaderValue::from_static(concat!(
            env!("CARGO_PKG_NAME"),
            "/",
            env!("CARGO_PKG_VERSION")
        ));
        settings.headers.entry(USER_AGENT).or_insert(name);
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()?;
        Ok(Self {
            tls: tls_config(&settings)?,
            settings,
            runtime,
            pool: None,
        })
    }

    /// The endpoint less any query, which may hold a token.
    pub fn address(&self) -> String {
        crate::text::without_queries(&self.settings.uri.to_string()).into_owned()
    }

    pub(super) fn send(&mut self, request: Vec<u8>) -> Verdict {
        let pool = self.pool.take().unwrap_or_else(|| self.connect());
        let verdict = self.runtime.block_on(async {
            // Lets the pool notice connections that were closed since the last request.
            tokio::task::yield_now().await;
            let exchange = async {
                match self.settings.protocol {
                    Protocol::Http => self
                        .post(&pool, request)
                        .await
                        .unwrap_or_else(|error| Verdict::of_error(&*error)),
                    Protocol::Grpc => self.call(&pool, request).await,
                }
            };
            tokio::time::timeout(self.settings.timeout, exchange)
                .await
                .unwrap_or_else(|error| Verdict::of_error(&error))
        });
        if matches!(verdict, Verdict::Accepted { .. } | Verdict::Refused(_)) {
            self.pool = Some(pool);
        } else if let Ok(tls) = tls_config(&self.settings) {
            // The connection may be dead, and the certificates may have been renewed.
            self.tls = tls;
        }
        verdict
    }

    /// Sends requests that are not worth a second attempt, as the next ones hold the same totals.
    pub fn send_once(&mut self, requests: Vec<Vec<u8>>) -> Result<()> {
        for request in requests {
            let why = match self.send(request) {
                Verdict::Accepted { rejected: 0, .. } => continue,
                Verdict::Accepted { rejected, message } => {
                    format!("it rejected {rejected} points: {message}")
                }
                Verdict::Unavailable { why, .. }
                | Verdict::Misconfigured(why)
                | Verdict::Refused(why) => why,
            };
            bail!(
                "cannot push {} to {}: {why}",
                self.settings.signal.name(),
                self.address()
            );
        }
        Ok(())
    }

    fn connect(&self) -> Pool {
        let is_grpc = self.settings.protocol == Protocol::Grpc;
        let mut tcp = HttpConnector::new();
        tcp.enforce_http(false);
        tcp.set_nodelay(true);
        let builder = HttpsConnectorBuilder::new()
            .with_tls_config(self.tls.clone())
            .https_or_http();
        let connector = if is_grpc {
            builder.enable_http2().wrap_connector(tcp)
        } else {
            builder.enable_http1().wrap_connector(tcp)
        };
        hyper_util::client::legacy::Client::builder(TokioExecutor::new())
            .http2_only(is_grpc)
            .build(connector)
    }

    async fn post(
        &self,
        pool: &Pool,
        mut body: Vec<u8>,
    ) -> Result<Verdict, Box<dyn std::error::Error + Send + Sync>> {
        let mut headers = self.settings.headers.clone();
        headers.insert(
            CONTENT_TYPE,
            HeaderValue::from_static("application/x-protobuf"),
        );
        if self.settings.is_gzipped {
            headers.insert(CONTENT_ENCODING, HeaderValue::from_static("gzip"));
            let mut encoder = GzEncoder::new(Vec::new(), flate2::Compression::fast());
            encoder.write_all(&body)?;
            body = encoder.finish()?;
        }
        let mut request = Request::new(Body::new(Full::new(Bytes::from(body))));
        (
            *request.method_mut(),
            *request.uri_mut(),
            *request.headers_mut(),
        ) = (Method::POST, self.settings.uri.clone(), headers);
        let (response, body) = pool.request(request).await?.into_parts();
        // The status is the answer even if its body is cut short.
        let body = Limited::new(body, RESPONSE_BYTES)
            .collect()
            .await
            .map(|body| body.to_bytes())
            .unwrap_or_default();
        Ok(Verdict::of_http(&response, &body))
    }

    async fn call(&self, pool: &Pool, body: Vec<u8>) -> Verdict {
        let mut grpc = tonic::client::Grpc::with_origin(pool, self.settings.uri.clone())
            .accept_compressed(CompressionEncoding::Gzip);
        if self.settings.is_gzipped {
            grpc = grpc.send_compressed(CompressionEncoding::Gzip);
        }
        let method = PathAndQuery::from_static(match self.settings.signal {
            Signal::Traces => "/opentelemetry.proto.collector.trace.v1.TraceService/Export",
            Signal::Metrics => "/opentelemetry.proto.collector.metrics.v1.MetricsService/Export",
        });
        let request = tonic::Request::from_parts(
            MetadataMap::from_headers(self.settings.headers.clone()),
            <_>::default(),
            body,
        );
        match grpc.unary(request, method, AlreadyEncoded).await {
            Ok(response) => Verdict::of_success(response.get_ref()),
            Err(status) => Verdict::of_grpc(&status),
        }
    }
}

fn tls_config(settings: &Settings) -> Result<rustls::ClientConfig> {
    let is_secure = settings.uri.scheme_str() == Some("https");
    let roots = tls::roots(match &settings.authority_file {
        Some(path) => tls::certificates(path)?,
        None if is_secure => rustls_native_certs::load_native_certs().certs,
        None => Vec::new(),
    });
    ensure!(
        !is_secure || !roots.is_empty(),
        "no CA certificates were found: name a PEM file in OTEL_EXPORTER_OTLP_CERTIFICATE"
    );
    let builder = rustls::ClientConfig::builder_with_provider(tls::provider())
        .with_safe_default_protocol_versions()?
        .with_root_certificates(roots);
    match &settings.client_files {
        Some((certificate, key)) => builder
            .with_client_auth_cert(tls::certificates(certificate)?, tls::key(key)?)
            .context("the OTLP client certificate does not fit its key"),
        None => Ok(builder.with_no_client_auth()),
    }
}

#[derive(Clone, Copy)]
struct AlreadyEncoded;

impl Codec for AlreadyEncoded {
    type Encode = Vec<u8>;
    type Decode = Bytes;
    type Encoder = Self;
    type Decoder = Self;

    fn encoder(&mut self) -> Self {
        Self
    }

    fn decoder(&mut self) -> Self {
        Self
    }
}

impl Encoder for AlreadyEncoded {
    type Item = Vec<u8>;
    type Error = tonic::Status;

    fn encode(&mut self, item: Vec<u8>, out: &mut EncodeBuf<'_>) -> Result<(), Self::Error> {
        out.put_slice(&item);
        Ok(())
    }
}

impl Decoder for AlreadyEncoded {
    type Item = Bytes;
    type Error = tonic::Status;

    fn decode(&mut self, source: &mut DecodeBuf<'_>) -> Result<Option<Bytes>, Self::Error> {
        Ok(Some(source.copy_to_bytes(source.remaining())))
    }
}
