//! Connections to the collector, for both protocols.

use anyhow::{Context, Result, ensure};
use hyper_rustls::{HttpsConnector, HttpsConnectorBuilder};
use hyper_util::client::legacy::Client;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::rt::TokioExecutor;
use rustls::ClientConfig;
use tonic::body::Body;

use super::settings::{Protocol, Settings};
use crate::tls;

/// It connects when a request needs it, and keeps the connection for the next one.
pub type Pool = Client<HttpsConnector<HttpConnector>, Body>;

pub fn pool(settings: &Settings, tls: ClientConfig) -> Pool {
    let mut tcp = HttpConnector::new();
    tcp.enforce_http(false);
    tcp.set_nodelay(true);
    let builder = HttpsConnectorBuilder::new()
        .with_tls_config(tls)
        .https_or_http();
    let connector = match settings.protocol {
        Protocol::Http => builder.enable_http1().wrap_connector(tcp),
        Protocol::Grpc => builder.enable_http2().wrap_connector(tcp),
    };
    Client::builder(TokioExecutor::new())
        .http2_only(settings.protocol == Protocol::Grpc)
        .build(connector)
}

/// Reads the certificate files.
pub fn tls_config(settings: &Settings) -> Result<ClientConfig> {
    let is_secure = settings.uri.scheme_str() == Some("https");
    let trusted = match &settings.trusted_file {
        Some(path) => tls::certificates(path)?,
        None if is_secure => rustls_native_certs::load_native_certs().certs,
        None => Vec::new(),
    };
    let roots = tls::roots(trusted);
    ensure!(
        !is_secure || !roots.is_empty(),
        "no CA certificates were found: name a PEM file in OTEL_EXPORTER_OTLP_CERTIFICATE"
    );
    let builder = ClientConfig::builder_with_provider(tls::provider())
        .with_safe_default_protocol_versions()?
        .with_root_certificates(roots);
    let Some(files) = &settings.client_files else {
        return Ok(builder.with_no_client_auth());
    };
    let chain = tls::certificates(&files.certificate)?;
    let key = tls::key(&files.key)?;
    builder
        .with_client_auth_cert(chain, key)
        .context("the OTLP client certificate does not fit its key")
}
