//! A company's network: a proxy that wants a login, and a private certificate authority.
//!
//! The proxy alone knows the host [`HOST`]. It ends TLS for it, and passes each connection on to
//! the loopback port of the same number.

use std::path::PathBuf;
use std::sync::Arc;

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD as BASE64;
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use tempfile::NamedTempFile;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, copy_bidirectional};
use tokio::net::{TcpListener, TcpStream};
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::ServerConfig;
use tokio_rustls::rustls::pki_types::PrivatePkcs8KeyDer;
use tokio_util::task::AbortOnDropHandle;

const HOST: &str = "chat.invalid";
const LOGIN: &str = "staff:hunter2";

pub struct Company {
    /// The value for `HTTPS_PROXY`.
    pub proxy: String,
    authority: NamedTempFile,
    _serving: AbortOnDropHandle<()>,
}

impl Company {
    pub async fn start() -> Self {
        let (acceptor, pem) = issue().expect("a certificate");
        let authority = NamedTempFile::new().expect("a scratch file");
        std::fs::write(&authority, pem).expect("a writable scratch file");
        let listener = TcpListener::bind("127.0.0.1:0").await.expect("a port");
        let address = listener.local_addr().expect("an address");
        let serving = tokio::spawn(async move {
            while let Ok((client, _)) = listener.accept().await {
                tokio::spawn(tunnel(client, acceptor.clone()));
            }
        });
        Self {
            proxy: format!("http://{LOGIN}@{address}"),
            authority,
            _serving: AbortOnDropHandle::new(serving),
        }
    }

    /// The value for `SSL_CERT_FILE`.
    pub fn authority(&self) -> PathBuf {
        self.authority.path().to_owned()
    }

    /// Rewrites each loopback URL in a text, so that it can be reached only through the proxy.
    pub fn behind_proxy(text: &str) -> String {
        text.replace("http://127.0.0.1", &format!("https://{HOST}"))
    }
}

/// Returns TLS for the host, and the certificate of the authority that vouches for it.
fn issue() -> Result<(TlsAcceptor, String), Box<dyn std::error::Error>> {
    let mut authority = CertificateParams::default();
    authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    authority
        .distinguished_name
        .push(DnType::CommonName, "A company");
    let authority = CertifiedIssuer::self_signed(authority, KeyPair::generate()?)?;
    let key = KeyPair::generate()?;
    let certificate = CertificateParams::new([HOST.to_owned()])?.signed_by(&key, &authority)?;
    let key = PrivatePkcs8KeyDer::from(key.serialize_der());
    #[allow(deprecated, reason = "ring is the provider of the whole workspace")]
    let config = ServerConfig::builder()
        .with_no_client_auth()
        .with_single_cert(vec![certificate.der().clone()], key.into())?;
    Ok((Arc::new(config).into(), authority.pem()))
}

async fn tunnel(client: TcpStream, acceptor: TlsAcceptor) -> Option<()> {
    let (mut client, mut head) = (BufReader::new(client), String::new());
    while !head.ends_with("\r\n\r\n") {
        (client.read_line(&mut head).await.ok()? > 0).then_some(())?;
    }
    let target = head.strip_prefix(&format!("CONNECT {HOST}:"))?;
    let port: u16 = target.split_once(' ')?.0.parse().ok()?;
    if !head.contains(&BASE64.encode(LOGIN)) {
        return client.write_all(b"HTTP/1.1 407 Log in\r\n\r\n").await.ok();
    }
    client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await.ok()?;
    let mut client = acceptor.accept(client).await.ok()?;
    let mut server = TcpStream::connect(("127.0.0.1", port)).await.ok()?;
    copy_bidirectional(&mut client, &mut server)
        .await
        .ok()
        .map(drop)
}
