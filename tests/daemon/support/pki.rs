//! A certificate authority, and both ends of a TLS connection.

use std::sync::Arc;

use apiserver_log_exporter::tls::provider;
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, IsCa, KeyPair};
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::server::WebPkiClientVerifier;
use rustls::{ClientConfig, RootCertStore, ServerConfig, SupportedProtocolVersion};

use super::Node;

pub struct Authority(CertifiedIssuer<'static, KeyPair>);

impl Authority {
    pub fn new() -> Self {
        let mut params = CertificateParams::default();
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        Self(CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap())
    }

    fn issue(&self) -> (rcgen::Certificate, KeyPair) {
        let key = KeyPair::generate().unwrap();
        (
            CertificateParams::new(["127.0.0.1".into()])
                .unwrap()
                .signed_by(&key, &self.0)
                .unwrap(),
            key,
        )
    }

    fn identity(&self) -> (Vec<CertificateDer<'static>>, PrivateKeyDer<'static>) {
        let (certificate, key) = self.issue();
        (
            vec![certificate.der().clone()],
            key.serialize_der().try_into().unwrap(),
        )
    }

    fn roots(&self) -> RootCertStore {
        let mut roots = RootCertStore::empty();
        roots.add(self.0.der().clone()).unwrap();
        roots
    }

    /// Writes `ca.pem`, `cert.pem` and `key.pem`.
    pub fn install(&self, node: &Node) {
        let (certificate, key) = self.issue();
        for (name, text) in [
            ("ca.pem", self.0.pem()),
            ("cert.pem", certificate.pem()),
            ("key.pem", key.serialize_pem()),
        ] {
            std::fs::write(node.path(name), text).unwrap();
        }
    }

    /// It demands a client certificate.
    pub fn server(&self) -> ServerConfig {
        let (chain, key) = self.identity();
        let verifier = WebPkiClientVerifier::builder_with_provider(self.roots().into(), provider())
            .build()
            .unwrap();
        let builder = ServerConfig::builder_with_provider(provider())
            .with_safe_default_protocol_versions()
            .unwrap();
        let mut config = builder
            .with_client_cert_verifier(verifier)
            .with_single_cert(chain, key)
            .unwrap();
        config.alpn_protocols = vec![b"h2".into(), b"http/1.1".into()];
        config
    }

    /// It trusts this authority, and shows a certificate from `issuer`.
    pub fn client(
        &self,
        issuer: Option<&Self>,
        version: &'static SupportedProtocolVersion,
    ) -> Arc<ClientConfig> {
        let builder = ClientConfig::builder_with_provider(provider())
            .with_protocol_versions(&[version])
            .unwrap();
        let builder = builder.with_root_certificates(self.roots());
        Arc::new(match issuer.map(Self::identity) {
            Some((chain, key)) => builder.with_client_auth_cert(chain, key).unwrap(),
            None => builder.with_no_client_auth(),
        })
    }
}
