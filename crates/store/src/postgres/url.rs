//! Reading a `postgres://` URL, as libpq and the managed services write it.

use std::net::IpAddr;
use std::path::Path;

use tokio_postgres::Config;
use tokio_postgres::config::{Host, SslMode};

use super::tls::Trust;

const SHAPE: &str = "must be a URL such as \"postgres://user:password@host/database\"";
/// Parameters that services add for other clients, and that ask nothing of this one.
const IGNORED: [&str; 8] = [
    "supa",
    "pgbouncer",
    "connection_limit",
    "pool_timeout",
    "statement_cache_size",
    "uselibpqcompat",
    "sslcompression",
    "sslsni",
];

pub struct Parsed {
    pub config: Config,
    pub trust: Trust,
    /// The certificate is verified only because no mode was given.
    pub verifies_by_default: bool,
}

/// `default_mode` is the value of `PGSSLMODE`. An error quotes no value from the URL.
pub fn parse(url: &str, default_mode: Option<&str>, folder: &Path) -> Result<Parsed, String> {
    if !url.starts_with("postgres://") && !url.starts_with("postgresql://") {
        return Err(SHAPE.to_owned());
    }
    // The driver knows neither `sslrootcert` nor the modes that verify.
    let (address, query) = url.split_once('?').unwrap_or((url, ""));
    let (mut mode, mut roots, mut rest) = (default_mode, None, Vec::new());
    for pair in query.split('&').filter(|pair| !pair.is_empty()) {
        match pair.split_once('=') {
            Some(("sslmode", value)) => mode = Some(value),
            Some(("sslrootcert", value)) => roots = Some(value),
            Some(("keepalives_count", value)) => rest.push(format!("keepalives_retries={value}")),
            Some(("gssencmode", "disable" | "prefer")) => {}
            Some((name, _)) if IGNORED.contains(&name) => {}
            _ => rest.push(pair.to_owned()),
        }
    }
    let config = format!("{address}?{}", rest.join("&")).parse();
    let mut config: Config = config.map_err(|_| refusal(address, &rest))?;
    if config.get_hosts().is_empty() && config.get_hostaddrs().is_empty() {
        return Err("names no host; for a socket, add ?host=/var/run/postgresql".to_owned());
    }
    let verifies_by_default = mode.is_none() && !is_on_this_machine(&config);
    let mode = mode.unwrap_or(if verifies_by_default {
        "verify-full"
    } else {
        "prefer"
    });
    let trust = Trust::new(mode, roots, folder)?;
    config.ssl_mode(match mode {
        "disable" => SslMode::Disable,
        "allow" | "prefer" if trust == Trust::Anyone => SslMode::Prefer,
        _ => SslMode::Require,
    });
    Ok(Parsed {
        config,
        trust,
        verifies_by_default,
    })
}

/// Names the parameter that the driver refuses, unless that could be a piece of a password whose
/// `?` or `&` was not escaped.
fn refusal(address: &str, pairs: &[String]) -> String {
    let is_refused = |url: &str| url.parse::<Config>().is_err();
    let may_hold_a_password = |pair: &String| pair.contains('@') || pair.starts_with("password=");
    let culprit = pairs
        .iter()
        .find(|pair| is_refused(&format!("postgres://host?{pair}")));
    match culprit.and_then(|pair| pair.split_once('=')) {
        Some((name, _)) if !is_refused(address) && !pairs.iter().any(may_hold_a_password) => {
            format!(
                "has the parameter {name:?}, which is not supported or has a wrong value; remove it, \
             or see the list in docs/cluster.md"
            )
        }
        _ => format!(
            "{SHAPE}, with its password percent-encoded and only the parameters that \
             docs/cluster.md lists"
        ),
    }
}

fn is_on_this_machine(config: &Config) -> bool {
    let is_local = |host: &Host| match host {
        Host::Unix(_) => true,
        Host::Tcp(name) => {
            name == "localhost" || name.parse::<IpAddr>().is_ok_and(|ip| ip.is_loopback())
        }
    };
    // Where `hostaddr` is given, the driver connects to it in place of the host.
    match config.get_hostaddrs() {
        [] => config.get_hosts().iter().all(is_local),
        addresses => addresses.iter().all(IpAddr::is_loopback),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parsed(rest: &str, default_mode: Option<&str>) -> Result<Parsed, String> {
        let url = format!("postgres://u:secret@{rest}");
        parse(&url, default_mode, Path::new("/etc"))
    }

    #[test]
    fn a_certificate_is_verified_unless_the_host_is_local_or_a_mode_says_otherwise() {
        let file = |checks_name| Trust::File {
            path: "/etc/ca.pem".into(),
            checks_name,
        };
        let (verified, preferred) = (
            || (SslMode::Require, Trust::System),
            || (SslMode::Prefer, Trust::Anyone),
        );
        for (rest, variable, expected) in [
            ("db/x", None, verified()),
            ("localhost,db/x", None, verified()),
            ("localhost/x?hostaddr=192.0.2.1", None, verified()),
            (
                "db/x?sslrootcert=ca.pem",
                None,
                (SslMode::Require, file(true)),
            ),
            ("localhost/x", None, preferred()),
            ("127.0.0.1,[::1]/x", None, preferred()),
            ("/x?host=/run/postgresql", None, preferred()),
            ("db/x", Some("prefer"), preferred()),
            ("localhost/x", Some("verify-full"), verified()),
            (
                "db/x?sslmode=disable",
                Some("require"),
                (SslMode::Disable, Trust::Anyone),
            ),
            (
                "db/x?sslmode=require",
                None,
                (SslMode::Require, Trust::Anyone),
            ),
            (
                "db/x?sslmode=require&sslrootcert=ca.pem",
                None,
                (SslMode::Require, file(false)),
            ),
            (
                "localhost/x?sslrootcert=ca.pem",
                None,
                (SslMode::Require, file(false)),
            ),
        ] {
            let found = parsed(rest, variable).unwrap();
            assert_eq!(
                (found.config.get_ssl_mode(), found.trust),
                expected,
                "{rest}"
            );
        }
    }

    #[test]
    fn the_parameters_of_managed_services_are_taken() {
        let rest = "db/x?supa=base-pooler.x&pgbouncer=true&keepalives_count=4&gssencmode=disable";
        let config = parsed(rest, None).unwrap().config;
        assert_eq!(config.get_keepalives_retries(), Some(4));
    }

    #[test]
    fn a_bad_url_is_refused_with_its_cause_and_without_its_password() {
        for (rest, cause) in [
            ("db/x?sslmode=secret", "unknown sslmode"),
            ("db/x?sslcert=secret", "\"sslcert\""),
            ("db/x?gssencmode=require", "\"gssencmode\""),
            ("db/x?port=secret", "\"port\""),
            ("db/x?password=a&secret=b", "percent-encoded"),
            ("db/x?sslmode=verify-ca", "needs sslrootcert"),
        ] {
            let error = parsed(rest, None).err().unwrap();
            assert!(
                error.contains(cause) && !error.contains("secret"),
                "{error}"
            );
        }
        for url in [
            "mysql://db/x",
            "host=db",
            "postgres:///x",
            "postgres://u:1?secret=b@db:port/x",
        ] {
            let error = parse(url, None, Path::new("")).err().unwrap();
            assert!(!error.contains("secret"), "{error}");
        }
    }
}
