//! `--web.config.file`, in the schema of Prometheus' exporter-toolkit. A key that is not honoured
//! is refused.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use rustls::ServerConfig;
use rustls::server::WebPkiClientVerifier;
use rustls::server::danger::ClientCertVerifier;
use rustls::version::{TLS12, TLS13};
use serde::Deserialize;
use tokio_rustls::TlsAcceptor;

use super::passwords::Users;
use crate::tls;

/// What the file asks for, with its certificates read.
#[derive(Default)]
pub struct Settings {
    /// `None` for plain HTTP.
    pub tls: Option<TlsAcceptor>,
    pub users: Users,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct Config {
    tls_server_config: Option<Tls>,
    basic_auth_users: Option<BTreeMap<String, String>>,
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

pub fn load(path: &Path) -> Result<Settings> {
    read(path).with_context(|| format!("cannot use --web.config.file {}", path.display()))
}

fn read(path: &Path) -> Result<Settings> {
    let text = std::fs::read_to_string(path)?;
    // A snippet in an error could quote a password hash.
    let options = serde_saphyr::options! { with_snippet: false };
    let config: Option<Config> = serde_saphyr::from_str_with_options(&text, options)?;
    let config = config.unwrap_or_default();
    let folder = path.parent().unwrap_or(path);
    let tls = config.tls_server_config.map(|tls| acceptor(&tls, folder));
    Ok(Settings {
        tls: tls.transpose()?,
        users: Users::new(config.basic_auth_users.unwrap_or_default())?,
    })
}

/// The paths in `config` are relative to `folder`.
fn acceptor(config: &Tls, folder: &Path) -> Result<TlsAcceptor> {
    let verifier = client_verifier(config, folder)?;
    let versions = match config.min_version {
        Version::Tls12 => &[&TLS13, &TLS12][..],
        Version::Tls13 => &[&TLS13],
    };
    let chain = tls::certificates(&folder.join(&config.cert_file))?;
    let key = tls::key(&folder.join(&config.key_file))?;
    let server = ServerConfig::builder_with_provider(tls::provider())
        .with_protocol_versions(versions)?
        .with_client_cert_verifier(verifier)
        .with_single_cert(chain, key)?;
    Ok(Arc::new(server).into())
}

fn client_verifier(config: &Tls, folder: &Path) -> Result<Arc<dyn ClientCertVerifier>> {
    let file = match (&config.client_auth_type, &config.client_ca_file) {
        (ClientAuth::NoClientCert, None) => return Ok(WebPkiClientVerifier::no_client_auth()),
        (ClientAuth::NoClientCert, Some(_)) | (_, None) => {
            bail!("client_ca_file and a client_auth_type that verifies certificates go together")
        }
        (_, Some(file)) => file,
    };
    let roots = tls::roots(tls::certificates(&folder.join(file))?);
    let mut builder = WebPkiClientVerifier::builder_with_provider(roots.into(), tls::provider());
    if matches!(config.client_auth_type, ClientAuth::VerifyClientCertIfGiven) {
        builder = builder.allow_unauthenticated();
    }
    Ok(builder.build()?)
}
