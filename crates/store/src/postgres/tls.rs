//! Verifies the database's certificate, as libpq's `sslmode` and `sslrootcert` specify.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use percent_encoding::percent_decode_str;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{WebPkiSupportedAlgorithms, verify_tls13_signature_with_raw_key};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme,
};
use x509_cert::Certificate;
use x509_cert::der::{Decode, Encode};
use x509_cert::spki::SubjectPublicKeyInfoOwned;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Trust {
    /// Any certificate is accepted, so the encryption protects only against eavesdroppers.
    Anyone,
    /// The system's authorities, or those that `SSL_CERT_FILE` and `SSL_CERT_DIR` name.
    System,
    File {
        path: PathBuf,
        checks_name: bool,
    },
}

impl Trust {
    pub fn new(mode: &str, roots: Option<&str>, folder: &Path) -> Result<Self, String> {
        const MODES: [&str; 6] = [
            "disable",
            "allow",
            "prefer",
            "require",
            "verify-ca",
            "verify-full",
        ];
        match (mode, roots) {
            (mode, _) if !MODES.contains(&mode) => Err(format!(
                "has an unknown sslmode, or PGSSLMODE names one; use one of {}",
                MODES.join(", ")
            )),
            ("verify-full", None) | (_, Some("system")) => Ok(Self::System),
            ("verify-ca", None) => Err("has sslmode=verify-ca, so it needs sslrootcert".to_owned()),
            ("disable", _) | (_, None) => Ok(Self::Anyone),
            (mode, Some(path)) => Ok(Self::File {
                path: folder.join(&*percent_decode_str(path).decode_utf8_lossy()),
                checks_name: mode == "verify-full",
            }),
        }
    }
}

pub fn config(trust: &Trust) -> Result<ClientConfig, String> {
    let trusted = match trust {
        Trust::Anyone => Vec::new(),
        Trust::System => rustls_native_certs::load_native_certs().certs,
        Trust::File { path, .. } => CertificateDer::pem_file_iter(path)
            .and_then(Iterator::collect)
            .map_err(|error| format!("cannot read sslrootcert {}: {error}", path.display()))?,
    };
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(trusted.iter().cloned());
    #[expect(deprecated, reason = "the rest of the binary builds on ring")]
    let provider = rustls::crypto::ring::default_provider();
    let verifier = Verifier {
        trust: trust.clone(),
        trusted,
        roots,
        algorithms: provider.signature_verification_algorithms,
    };
    let builder = ClientConfig::builder_with_provider(Arc::new(provider))
        .with_safe_default_protocol_versions()
        .map_err(|error| error.to_string())?;
    let builder = builder
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(verifier));
    Ok(builder.with_no_client_auth())
}

#[derive(Debug)]
struct Verifier {
    trust: Trust,
    trusted: Vec<CertificateDer<'static>>,
    roots: RootCertStore,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        given: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let (may_be_pinned, checks_name) = match self.trust {
            Trust::Anyone => return Ok(ServerCertVerified::assertion()),
            Trust::System => (false, true),
            Trust::File { checks_name, .. } => (true, checks_name),
        };
        let parsed = || ParsedCertificate::try_from(given);
        // rustls accepts no chain from a self-signed certificate that is its own root, so an exact
        // match with a trusted certificate counts too.
        if !(may_be_pinned && self.trusted.iter().any(|trusted| trusted == given)) {
            let (roots, algorithms) = (&self.roots, self.algorithms.all);
            verify_server_cert_signed_by_trust_anchor(
                &parsed()?,
                roots,
                intermediates,
                now,
                algorithms,
            )?;
        }
        if checks_name {
            verify_server_name(&parsed()?, name)?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        // rustls has this check for a bare key only under TLS 1.3.
        let key = public_key(certificate)?.subject_public_key;
        let mapping = self.algorithms.mapping.iter();
        let mut algorithms = mapping
            .filter(|(scheme, _)| *scheme == signed.scheme)
            .flat_map(|(_, algorithms)| *algorithms);
        if algorithms.any(|one| {
            one.verify_signature(key.raw_bytes(), message, signed.signature())
                .is_ok()
        }) {
            Ok(HandshakeSignatureValid::assertion())
        } else {
            Err(CertificateError::BadSignature.into())
        }
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let key = public_key(certificate)?.to_der();
        let key = key.map_err(|_| CertificateError::BadEncoding)?.into();
        verify_tls13_signature_with_raw_key(message, &key, signed, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}

/// rustls reads no certificate of X.509 version 1, which PostgreSQL's own manual makes with OpenSSL
/// before 3.2.
fn public_key(certificate: &CertificateDer<'_>) -> Result<SubjectPublicKeyInfoOwned, Error> {
    let certificate =
        Certificate::from_der(certificate).map_err(|_| CertificateError::BadEncoding)?;
    Ok(certificate.tbs_certificate.subject_public_key_info)
}
