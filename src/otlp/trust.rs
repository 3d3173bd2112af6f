//! Trusts the certificates in a file that the user names, also as the collector's own.

use std::sync::Arc;

use anyhow::Result;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{WebPkiServerVerifier, verify_server_name};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, DigitallySignedStruct, Error, OtherError, SignatureScheme};

use crate::tls;

/// `openssl req -x509` marks a self-signed certificate as an authority, and webpki refuses an
/// authority as a server's own certificate. Go and OpenSSL take it if it is trusted. So does this
/// verifier, if the certificate is byte for byte one of those named, is in date, and is for the
/// server's name.
#[derive(Debug)]
pub struct NamedCertificates {
    certificates: Vec<CertificateDer<'static>>,
    webpki: Arc<WebPkiServerVerifier>,
}

impl NamedCertificates {
    pub fn new(certificates: Vec<CertificateDer<'static>>) -> Result<Self> {
        let roots = tls::roots(certificates.clone());
        let builder = WebPkiServerVerifier::builder_with_provider(roots.into(), tls::provider());
        Ok(Self {
            certificates,
            webpki: builder.build()?,
        })
    }
}

impl ServerCertVerifier for NamedCertificates {
    fn verify_server_cert(
        &self,
        own: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        match self
            .webpki
            .verify_server_cert(own, intermediates, name, ocsp, now)
        {
            Err(error) if is_authority_as_server(&error) && self.certificates.contains(own) => {
                verify_server_name(&ParsedCertificate::try_from(own)?, name)?;
                Ok(ServerCertVerified::assertion())
            }
            result => result,
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.webpki
            .verify_tls12_signature(message, certificate, signature)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.webpki
            .verify_tls13_signature(message, certificate, signature)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.webpki.supported_verify_schemes()
    }
}

/// webpki checks the dates first, so a certificate with this error is in date.
fn is_authority_as_server(error: &Error) -> bool {
    let Error::InvalidCertificate(CertificateError::Other(OtherError(error))) = error else {
        return false;
    };
    matches!(error.downcast_ref(), Some(webpki::Error::CaUsedAsEndEntity))
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use rcgen::{BasicConstraints, CertificateParams, IsCa, KeyPair, date_time_ymd};

    use super::*;

    /// It is for the name `collector`, from 2020 to 2030.
    fn self_signed(is_ca: IsCa) -> CertificateDer<'static> {
        let mut params = CertificateParams::new(["collector".into()]).unwrap();
        params.is_ca = is_ca;
        params.not_before = date_time_ymd(2020, 1, 1);
        params.not_after = date_time_ymd(2030, 1, 1);
        let key = KeyPair::generate().unwrap();
        params.self_signed(&key).unwrap().into()
    }

    #[test]
    fn self_signed_certificate_must_be_named_in_date_and_for_the_server() {
        for is_ca in [
            IsCa::Ca(BasicConstraints::Unconstrained),
            IsCa::ExplicitNoCa,
        ] {
            let named = self_signed(is_ca);
            let verifier = NamedCertificates::new(vec![named.clone()]).unwrap();
            let is_trusted = |certificate: &CertificateDer<'_>, name: &str, year| {
                let seconds = date_time_ymd(year, 1, 1).unix_timestamp();
                let now = UnixTime::since_unix_epoch(Duration::from_secs(seconds as u64));
                let name = name.try_into().unwrap();
                let result = verifier.verify_server_cert(certificate, &[], &name, &[], now);
                result.is_ok()
            };
            assert!(is_trusted(&named, "collector", 2025));
            assert!(!is_trusted(&named, "other", 2025));
            assert!(!is_trusted(&named, "collector", 2019));
            assert!(!is_trusted(&named, "collector", 2031));
            assert!(!is_trusted(&self_signed(is_ca), "collector", 2025));
        }
    }
}
