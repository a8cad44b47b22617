//! `nightdesk serve`: the daemon, until it is told to stop.

use std::error::Error;
use std::io::{IsTerminal, Write};
use std::net::SocketAddr;

use nightdesk_api::Server;
use nightdesk_engine::{Clock, Engine, Home};
use nightdesk_mobile_schema::Status;
use tokio::signal::unix::{SignalKind, signal};
use tracing_subscriber::EnvFilter;

pub fn run(listen: Option<SocketAddr>) -> Result<(), Box<dyn Error>> {
    tracing_subscriber::fmt()
        .with_env_filter(
            EnvFilter::try_from_default_env().unwrap_or_else(|_| "warn,nightdesk=info".into()),
        )
        .with_ansi(std::io::stderr().is_terminal())
        .with_target(false)
        .with_writer(std::io::stderr)
        .log_internal_errors(false)
        .init();
    let opened = Engine::open(Home::locate()?, Clock::system(), std::env::vars_os())?;

    // The work is the writer's and the agents'; more threads here would only cost memory.
    let workers = std::thread::available_parallelism().map_or(1, usize::from).min(4);
    let runtime =
        tokio::runtime::Builder::new_multi_thread().worker_threads(workers).enable_all().build()?;
    let served = runtime.block_on(async {
        let mut interrupt = signal(SignalKind::interrupt())?;
        let mut terminate = signal(SignalKind::terminate())?;
        // Only on a terminal: under `nohup` a hang-up must stay ignored.
        let on_terminal = std::io::stdout().is_terminal() || std::io::stderr().is_terminal();
        let mut hangup =
            signal(if on_terminal { SignalKind::hangup() } else { SignalKind::terminate() })?;
        let server = Server::start(opened, listen).await?;
        // Nobody may be reading, and that is no reason to stop.
        std::io::stdout()
            .write_all(greeting(&server, &server.engine.status().await?).as_bytes())
            .ok();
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

fn greeting(server: &Server, status: &Status) -> String {
    let next = if status.rules_on > 0 {
        format!("Rules on: {}. Waiting in the Inbox: {}.", status.rules_on, status.inbox)
    } else {
        let steps = [
            (status.projects == 0, "nightdesk project add ~/code/app"),
            (status.sources.is_empty(), "nightdesk connect github"),
            (true, "nightdesk rule add ticket.toml --enable"),
        ];
        let steps =
            steps.iter().filter(|(needed, _)| *needed).map(|(_, step)| format!("\n  {step}"));
        format!("No rule is on yet. In another terminal:{}", steps.collect::<String>())
    };
    let home = server.engine.home().folder().display();
    format!(
        "Nightdesk {} listens on {}\nIts home is {home}\n\n{next}\n",
        status.version, server.url
    )
}
