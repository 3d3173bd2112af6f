//! `--web.config.file`, in the schema of Prometheus' exporter-toolkit. A key that is not honoured is refused.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use rustls::ServerConfig;
use rustls::server::WebPkiClientVerifier;
use rustls::version::{TLS12, TLS13};
use serde::Deserialize;
use tokio_rustls::TlsAcceptor;

use crate::tls;

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct Config {
    tls_server_config: Option<Tls>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Tls {
    cert_file: PathBuf,
    key_file: PathBuf,
    client_ca_file: Option<PathBuf>,
    #[serde(default)]
    client_auth_type: ClientAuth,
    #[serde(default)]
    min_version: Version,
}

#[derive(Default, Deserialize)]
enum ClientAuth {
    #[default]
    NoClientCert,
    VerifyClientCertIfGiven,
    RequireAndVerifyClientCert,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
enum Version {
    #[default]
    Tls12,
    Tls13,
}

/// For each connection, so that renewed certificates need no restart. A file that is being rewritten is empty for a
/// moment, which must not turn TLS off.
pub fn reload(path: &Path) -> Result<TlsAcceptor> {
    load(path)?.with_context(|| {
        format!(
            "--web.config.file {} no longer has tls_server_config",
            path.display()
        )
    })
}

/// `None` for plain HTTP.
pub fn load(path: &Path) -> Result<Option<TlsAcceptor>> {
    let build = || {
        let text = std::fs::read_to_string(path)?;
        let options = serde_saphyr::options! { with_snippet: false };
        let config: Option<Config> = serde_saphyr::from_str_with_options(&text, options)?;
        config
            .unwrap_or_default()
            .tls_server_config
            .map(|tls| acceptor(&tls, path.parent().unwrap_or(path)))
            .transpose()
    };
    build().with_context(|| format!("cannot use --web.config.file {}", path.display()))
}

/// Paths are relative to the file's folder.
fn acceptor(config: &Tls, folder: &Path) -> Result<TlsAcceptor> {
    let verifier = |authority: &Path| -> Result<_> {
        let roots = tls::roots(tls::certificates(&folder.join(authority))?);
        Ok(WebPkiClientVerifier::builder_with_provider(
            roots.into(),
            tls::provider(),
        ))
    };
    let verifier = match (&config.client_auth_type, &config.client_ca_file) {
        (ClientAuth::NoClientCert, None) => WebPkiClientVerifier::no_client_auth(),
        (ClientAuth::VerifyClientCertIfGiven, Some(file)) => {
            verifier(file)?.allow_unauthenticated().build()?
        }
        (ClientAuth::RequireAndVerifyClientCert, Some(file)) => verifier(file)?.build()?,
        _ => bail!("client_ca_file and a client_auth_type that verifies certificates go together"),
    };
    let versions = match config.min_version {
        Version::Tls12 => &[&TLS13, &TLS12][..],
        Version::Tls13 => &[&TLS13],
    };
    let (certificates, key) = (
        tls::certificates(&folder.join(&config.cert_file))?,
        tls::key(&folder.join(&config.key_file))?,
    );
    let builder =
        ServerConfig::builder_with_provider(tls::provider()).with_protocol_versions(versions)?;
    Ok(Arc::new(
        builder
            .with_client_cert_verifier(verifier)
            .with_single_cert(certificates, key)?,
    )
    .into())
}
