//! A certificate authority, and both ends of a TLS connection.

use std::fs;
use std::sync::Arc;

use apiserver_log_exporter::tls::provider;
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, CertifiedKey, IsCa, KeyPair};
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::server::WebPkiClientVerifier;
use rustls::server::danger::ClientCertVerifier;
use rustls::{ClientConfig, RootCertStore, ServerConfig, SupportedProtocolVersion};

use super::Node;

/// A second name of every server that the authority vouches for.
pub const REMOTE_NAME: &str = "collector.test";

pub struct Authority(CertifiedIssuer<'static, KeyPair>);

impl Authority {
    pub fn new() -> Self {
        let mut params = CertificateParams::default();
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        Self(CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap())
    }

    fn issue(&self) -> CertifiedKey<KeyPair> {
        let signing_key = KeyPair::generate().unwrap();
        let params = CertificateParams::new(["127.0.0.1".into(), REMOTE_NAME.into()]).unwrap();
        let cert = params.signed_by(&signing_key, &self.0).unwrap();
        CertifiedKey { cert, signing_key }
    }

    fn roots(&self) -> RootCertStore {
        let mut roots = RootCertStore::empty();
        roots.add(self.0.der().clone()).unwrap();
        roots
    }

    /// Writes `ca.pem`, `cert.pem` and `key.pem`.
    pub fn install(&self, node: &Node) {
        let issued = self.issue();
        fs::write(node.path("ca.pem"), self.0.pem()).unwrap();
        fs::write(node.path("cert.pem"), issued.cert.pem()).unwrap();
        fs::write(node.path("key.pem"), issued.signing_key.serialize_pem()).unwrap();
    }

    /// A server that demands a client certificate.
    pub fn server(&self) -> ServerConfig {
        let verifier = WebPkiClientVerifier::builder_with_provider(self.roots().into(), provider());
        server(&self.issue(), verifier.build().unwrap())
    }

    /// A client that trusts this authority, and shows a certificate from `issuer`.
    pub fn client(
        &self,
        issuer: Option<&Self>,
        version: &'static SupportedProtocolVersion,
    ) -> Arc<ClientConfig> {
        let builder = ClientConfig::builder_with_provider(provider())
            .with_protocol_versions(&[version])
            .unwrap()
            .with_root_certificates(self.roots());
        let Some(issuer) = issuer else {
            return Arc::new(builder.with_no_client_auth());
        };
        let issued = issuer.issue();
        let config = builder.with_client_auth_cert(chain(&issued), key(&issued));
        Arc::new(config.unwrap())
    }
}

/// A server whose certificate is its own authority, as `openssl req -x509` makes it. The certificate
/// is written to `ca.pem`.
pub fn self_signed_server(node: &Node) -> ServerConfig {
    let signing_key = KeyPair::generate().unwrap();
    let mut params = CertificateParams::new(["127.0.0.1".into()]).unwrap();
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    let cert = params.self_signed(&signing_key).unwrap();
    fs::write(node.path("ca.pem"), cert.pem()).unwrap();
    let anyone = WebPkiClientVerifier::no_client_auth();
    server(&CertifiedKey { cert, signing_key }, anyone)
}

fn server(issued: &CertifiedKey<KeyPair>, verifier: Arc<dyn ClientCertVerifier>) -> ServerConfig {
    let mut config = ServerConfig::builder_with_provider(provider())
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_client_cert_verifier(verifier)
        .with_single_cert(chain(issued), key(issued))
        .unwrap();
    config.alpn_protocols = vec![b"h2".into(), b"http/1.1".into()];
    config
}

fn chain(issued: &CertifiedKey<KeyPair>) -> Vec<CertificateDer<'static>> {
    vec![issued.cert.der().clone()]
}

fn key(issued: &CertifiedKey<KeyPair>) -> PrivateKeyDer<'static> {
    issued.signing_key.serialize_der().try_into().unwrap()
}
