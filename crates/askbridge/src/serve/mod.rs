//! Builds the bridge from its parts, runs it, and stops it cleanly.

mod control;
mod invitations;
mod reload;
mod status;
mod unconfigured;

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use askbridge_core::Via;
use askbridge_engine::{Caller, ConnectionSettings, Engine, Settings};
use askbridge_server::{Bearer, Server, Site, TokenHash};
use askbridge_webhook::Sender;
use rustix::process::{Resource, Rlimit, Signal, getrlimit, setrlimit};
use tokio::net::{TcpListener, TcpSocket};
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

use crate::config::{self, Config, Connection, Webhooks};
use crate::storage::Storage;
use crate::terminal::Interrupts;
use crate::{local, logging};
use reload::{Reloader, RunningConnection};
pub use unconfigured::{LOCAL_ADMIN, LOCAL_AGENT, LOCAL_BINDING};

/// How long a stop waits for requests that are being served.
const DRAIN_LIMIT: Duration = Duration::from_secs(8);

pub async fn run(named_config: Option<&Path>, detached: bool) -> anyhow::Result<()> {
    if detached {
        // Leaves the terminal of the client that started it, whose Ctrl-C must not reach it.
        rustix::process::setsid().context("cannot detach")?;
    }
    // Catching SIGXFSZ makes a file-size limit fail the write, as a full disk does, instead of
    // killing the process.
    let _file_size_signal = signal(SignalKind::from_raw(Signal::XFSZ.as_raw()))?;
    raise_open_file_limit();
    let file = config::locate(named_config)?;
    // If there is a configuration file, SIGHUP reloads it. Otherwise SIGHUP stops the bridge.
    let (mut interrupts, hangups) = match file {
        Some(_) => (
            Interrupts::without_hangup()?,
            Some(signal(SignalKind::hangup())?),
        ),
        None => (Interrupts::new()?, None),
    };
    let source = file.as_deref().map(config::source).transpose()?;
    let mut config = match file.as_deref().zip(source.as_deref()) {
        Some((file, source)) => config::parse(file, source)?,
        None => unconfigured::config()?,
    };
    logging::start();
    config
        .warnings
        .iter()
        .for_each(|warning| tracing::warn!("{warning}"));
    let data_dir = config.server.data_dir.clone();
    let storage = Arc::new(Storage::open(&config.server).await?);
    let cannot_write = || format!("cannot write to the data folder {}", data_dir.display());
    crate::files::create_private_folder(&data_dir).with_context(cannot_write)?;
    add_local_tokens(&mut config, file.is_none()).with_context(cannot_write)?;
    let last_port = local::last_unconfigured_port(&data_dir);
    let other_ports = last_port.into_iter().chain([0]).filter(|_| file.is_none());
    let listener = bind(config.server.listen, other_ports)?;
    let url = local::url_of(listener.local_addr()?);
    let (connections, running) = connect(config.connections)?;
    let public = config.server.public_url.as_ref();
    let (invitations, claimants) = tokio::sync::mpsc::channel(1);
    let engine = Engine::start(Settings {
        store: storage.store(),
        directory: config.directory,
        connections,
        webhooks: senders(config.webhooks)?,
        address: public.map_or(url.clone(), |url| url.origin().ascii_serialization()),
        invitations: file.is_some().then_some(invitations),
        clock: storage.clock(),
        seed: rand::random(),
    });
    engine.retention.set(config.server.retention).await;
    let site = Site {
        public: config.server.public_url.clone(),
        port: listener.local_addr()?.port(),
    };
    let server = Server::new(
        Arc::clone(&engine),
        config.tokens,
        site,
        config.server.limits,
    );
    let token = local::own_token(&data_dir, local::CONTROL_TOKEN).with_context(cannot_write)?;
    let token = TokenHash::of(&token);
    let reading = control::reading_router(Arc::clone(&engine), Arc::clone(&storage), token);
    let mut router = askbridge_server::router(Arc::clone(&server)).merge(reading);
    let is_alone = config.server.database.is_none();
    let (stopping, is_configured) = (CancellationToken::new(), file.is_some());
    if let Some((started_from, hangups)) = file.zip(source).zip(hangups) {
        let reloader = Arc::new(Reloader::new(
            Arc::clone(&server),
            started_from,
            config.server,
            running,
        ));
        router = router.merge(control::router(Arc::clone(&reloader), token));
        tokio::spawn(invitations::admit_each(Arc::clone(&reloader), claimants));
        tokio::spawn(
            stopping
                .clone()
                .run_until_cancelled_owned(reloader.watch(hangups)),
        );
    }
    let presence = local::announce(&data_dir, url.clone(), is_configured, is_alone)
        .with_context(cannot_write)?;
    tracing::info!("listening on {url}");

    let http = tokio::spawn(askbridge_server::listen(
        server,
        listener,
        router,
        stopping.clone(),
    ));
    interrupts.next().await;
    tracing::info!("stopping");
    stopping.cancel();
    let stop = async {
        engine.stop().await;
        storage.leave().await;
    };
    drop(tokio::join!(stop, tokio::time::timeout(DRAIN_LIMIT, http)));
    tracing::info!("stopped");
    // `askbridge stop` waits for this lock. It must be released after the store's lock, so it is
    // held until the process exits.
    std::mem::forget(presence);
    Ok(())
}

fn add_local_tokens(config: &mut Config, with_admin: bool) -> std::io::Result<()> {
    let admin = with_admin.then(|| Caller::Person {
        id: LOCAL_ADMIN.to_owned(),
        via: Via::Local,
    });
    let agent = config.server.local_agent.clone().map(Caller::Agent);
    for (file, caller) in [(local::AGENT_TOKEN, agent), (local::ADMIN_TOKEN, admin)] {
        if let Some(caller) = caller {
            let hash = TokenHash::of(&local::own_token(&config.server.data_dir, file)?);
            config.tokens.entry(hash).or_insert(Bearer::Caller(caller));
        }
    }
    Ok(())
}

/// A bridge that nobody configured takes another port if its own is in use, since its clients read
/// the address from the data folder. An open inbox cannot, so the port of the last start comes first.
fn bind(
    address: SocketAddr,
    other_ports: impl Iterator<Item = u16>,
) -> anyhow::Result<TcpListener> {
    let listen = |address: SocketAddr| {
        let socket = match address {
            SocketAddr::V4(_) => TcpSocket::new_v4()?,
            SocketAddr::V6(_) => TcpSocket::new_v6()?,
        };
        socket.set_reuseaddr(true)?;
        socket.bind(address)?;
        // The backlog is large because agents whose waits end together reconnect together, and
        // tokio's default is only 128.
        socket.listen(4096)
    };
    other_ports
        .fold(listen(address), |bound, port| {
            bound.or_else(|_| listen((address.ip(), port).into()))
        })
        .with_context(|| {
            format!("cannot listen on {address}; free it, or change `listen` in [server]")
        })
}

fn connect(
    connections: BTreeMap<String, Connection>,
) -> anyhow::Result<(Vec<ConnectionSettings>, BTreeMap<String, RunningConnection>)> {
    let connect = |(name, connection): (String, Connection)| {
        let running = RunningConnection {
            platform: connection.platform.name,
            fingerprint: connection.fingerprint,
            adapter: connection
                .adapter()
                .with_context(|| format!("connection {name}"))?,
        };
        let settings = ConnectionSettings {
            adapter: Arc::clone(&running.adapter),
            pace: connection.pace,
            name: name.clone(),
        };
        Ok((settings, (name, running)))
    };
    connections.into_iter().map(connect).collect()
}

fn senders(webhooks: Webhooks) -> anyhow::Result<BTreeMap<String, Sender>> {
    let start = |(agent, endpoint)| Ok((agent, Sender::new(endpoint)?));
    webhooks.into_iter().map(start).collect()
}

/// Raises the limit on open files. Each waiting agent holds a socket, and the usual soft limit is
/// only 1,024.
fn raise_open_file_limit() {
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    let current = current.max(Some(maximum.unwrap_or(10_240).min(1 << 20)));
    setrlimit(Resource::Nofile, Rlimit { current, maximum }).ok();
}
