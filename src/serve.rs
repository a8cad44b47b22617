//! `nightdesk serve`: the daemon, until it is told to stop.

use std::error::Error;
use std::io::IsTerminal;
use std::net::SocketAddr;

use nightdesk_api::{ClientFile, Server};
use nightdesk_engine::{Clock, Engine, Home, Opened};
use nightdesk_mobile_schema::{NewPairing, Status};
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use serde::Serialize;
use tokio::signal::unix::{SignalKind, signal};
use tracing_subscriber::EnvFilter;

use crate::terminal::{Output, View, shell_word};

#[derive(Serialize)]
struct Ready {
    url: String,
    home: String,
    /// Signs one browser in.
    sign_in_url: String,
}

pub fn run(listen: Option<SocketAddr>, out: Output) -> Result<(), Box<dyn Error>> {
    start_logging();
    until_stopped(
        Engine::open(
            Home::locate()?,
            crate::program::running_path(),
            Clock::system(),
            std::env::vars_os(),
            &nightdesk_steward::Advisers,
        )?,
        listen,
        out,
    )
}

pub fn start_logging() {
    let wanted = std::env::var("RUST_LOG").ok().map(EnvFilter::try_new).transpose();
    let (filter, mistake) = wanted.map_or_else(|error| (None, Some(error)), |one| (one, None));
    tracing_subscriber::fmt()
        .with_env_filter(filter.unwrap_or_else(|| "warn,nightdesk=info".into()))
        .with_ansi(std::io::stderr().is_terminal())
        .with_target(false)
        .with_writer(std::io::stderr)
        .log_internal_errors(false)
        .init();
    if let Some(error) = mistake {
        tracing::warn!(%error, "RUST_LOG is ignored: write it like `nightdesk=debug`");
    }
}

pub fn until_stopped(
    opened: Opened,
    listen: Option<SocketAddr>,
    out: Output,
) -> Result<(), Box<dyn Error>> {
    allow_enough_files();
    // One core is left to the writer. The work is its and the agents', so few threads are enough.
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let workers = (cores - 1).clamp(1, 4);
    let runtime =
        tokio::runtime::Builder::new_multi_thread().worker_threads(workers).enable_all().build()?;
    let served = runtime.block_on(async {
        let mut interrupt = signal(SignalKind::interrupt())?;
        let mut terminate = signal(SignalKind::terminate())?;
        // Only on a terminal: under `nohup` a hang-up must stay ignored.
        let on_terminal = std::io::stdout().is_terminal() || std::io::stderr().is_terminal();
        let mut hangup =
            signal(if on_terminal { SignalKind::hangup() } else { SignalKind::terminate() })?;
        let server = Server::start(opened, listen, &client()).await?;
        let ready = Ready {
            url: server.url.clone(),
            home: server.engine.home().folder().display().to_string(),
            sign_in_url: server.engine.offer_pairing(NewPairing::default(), None).local_url,
        };
        let status = server.engine.status().await?;
        if !on_terminal {
            tracing::info!(version = status.version, url = ready.url, "started");
        }
        // Nobody may be reading, and that is no reason to stop.
        out.show(&ready, |view, ready| greet(view, ready, &status)).ok();
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
            _ = hangup.recv() => {}
        }
        tracing::info!("stopping; tasks that are working will go on at the next start");
        server.stop().await;
        Ok(())
    });
    // A keychain's dialog may still be open on another thread.
    runtime.shutdown_background();
    served
}

/// A process starts with 256 or 1,024, which the sandboxes' connections alone can use up.
fn allow_enough_files() {
    const ENOUGH: u64 = 8192;
    if let Ok((soft, hard)) = getrlimit(Resource::RLIMIT_NOFILE) {
        setrlimit(Resource::RLIMIT_NOFILE, soft.max(ENOUGH).min(hard), hard).ok();
    }
}

#[cfg(feature = "web")]
fn client() -> Vec<ClientFile> {
    let served = |&nightdesk_web::File { path, content_type, bytes, gzipped }| ClientFile {
        path,
        content_type,
        bytes,
        gzipped,
    };
    nightdesk_web::FILES.iter().map(served).collect()
}

#[cfg(not(feature = "web"))]
fn client() -> Vec<ClientFile> {
    Vec::new()
}

fn greet(view: &mut View, Ready { url, home, sign_in_url }: &Ready, status: &Status) {
    view.line(format!("Nightdesk {} listens on {url}", status.version));
    view.line(format!("Its home is {home}"));
    view.gap();
    view.line("Open this link, which works once within 10 minutes; `nightdesk pair` gives more:");
    view.line(format!("  {sign_in_url}"));
    view.gap();
    if status.demo {
        view.line("This is a demo. All that it holds are samples, and Ctrl-C deletes them.");
        view.line("No agent starts unless you accept a task. For the command line:");
        view.line(format!(
            "  unset NIGHTDESK_URL NIGHTDESK_TOKEN; export NIGHTDESK_HOME={}; nightdesk inbox",
            shell_word(home)
        ));
    } else if status.rules_on > 0 {
        view.line(format!(
            "Rules on: {}. Waiting in the Inbox: {}.",
            status.rules_on, status.inbox
        ));
    } else {
        view.line("No rule is on yet. In another terminal, this leads you to a first one:");
        view.line("  nightdesk init");
    }
}
