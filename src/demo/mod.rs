//! `nightdesk demo`: the real daemon, after it has lived through a morning of samples.

use std::error::Error;
use std::fs;
use std::net::SocketAddr;
use std::path::Path;
use std::process::Command;

use nightdesk_engine::{Caller, Clock, Door, Engine, Home, Written};
use nightdesk_mobile_schema::{Enable, NewCard, Paging, RunFilter};
use nightdesk_rules::{Duration, Outcome};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::program::running_path;
use crate::serve;
use crate::terminal::{Output, now};

type Result<T = ()> = std::result::Result<T, Box<dyn Error>>;

#[derive(Deserialize)]
struct Morning {
    rules: Vec<Value>,
    written_by_an_agent: Value,
    cards: Vec<NewCard>,
    /// Oldest first.
    events: Vec<Sample>,
}

#[derive(Deserialize)]
struct Sample {
    ago: Duration,
    #[serde(rename = "type")]
    kind: String,
    data: Value,
}

pub fn run(listen: SocketAddr, out: Output) -> Result {
    serve::start_logging();
    let folder = tempfile::Builder::new().prefix("nightdesk-demo-").tempdir()?;
    make_project(&folder.path().join("sample-shop"))?;
    let home = Home::at(folder.path().join("home"))?;
    fs::create_dir(home.folder())?;
    fs::write(home.config(), include_str!("config.toml"))?;

    let morning = toml::from_str(include_str!("morning.toml"))?;
    tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?
        .block_on(live_through(morning, &home))?;
    let opened = Engine::open(
        home,
        running_path(),
        Clock::system(),
        std::env::vars_os(),
        &nightdesk_steward::Advisers,
    )?;
    opened.mark_as_demo();
    serve::until_stopped(opened, Some(listen), out)
}

fn make_project(folder: &Path) -> Result {
    fs::create_dir(folder)?;
    fs::write(folder.join("README.md"), "# Sample shop\n\nA project for trying Nightdesk.\n")?;
    fs::write(folder.join("prices.csv"), "item,price\ntea,3.50\nmug,\n")?;
    let commit =
        ["-c", "user.name=Sample", "-c", "user.email=sample@example.com", "commit", "-m", "Start"];
    for arguments in [&["init"][..], &["add", "."], &commit] {
        // The person's settings could ask to sign the commit, or point git at another repository.
        let mut git = Command::new("git");
        git.env_clear().envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
        let done = git.args(arguments).current_dir(folder).output();
        let done = done.map_err(|error| format!("git cannot start ({error}): install it"))?;
        if !done.status.success() {
            return Err(format!("git failed: {}", String::from_utf8_lossy(&done.stderr)).into());
        }
    }
    Ok(())
}

/// On a clock of its own, so that the history has the morning's times.
async fn live_through(morning: Morning, home: &Home) -> Result {
    let (end, length) = (now(), morning.events.first().map(|first| first.ago).unwrap_or_default());
    let clock = Clock::manual(end - length);
    let opened = Engine::open(
        home.clone(),
        running_path(),
        clock.clone(),
        std::env::vars_os(),
        &nightdesk_steward::Advisers,
    )?;
    let engine = opened.start(Door::default()).await?;
    for document in morning.rules {
        let saved =
            engine.save_rule(Written { document, ..Written::default() }, &Caller::Person).await?;
        engine.enable_rule(saved.id, Enable::default()).await?;
    }
    for card in morning.cards {
        engine.add_card(card, &Caller::Person).await?;
    }
    for (number, Sample { ago, kind, data }) in (1..).zip(morning.events) {
        clock.advance((end - ago).since(clock.now()));
        let event = json!({"id": format!("sample-{number}"), "source": "sample", "type": kind, "data": data});
        engine.post_events(&event.to_string()).await?;
        let running = RunFilter { outcome: Some(Outcome::Running), ..RunFilter::default() };
        while !engine.runs(running.clone(), Paging::default()).await?.items.is_empty() {
            tokio::time::sleep(std::time::Duration::from_millis(10)).await;
        }
    }
    let written = Written { document: morning.written_by_an_agent, ..Written::default() };
    engine.save_rule(written, &Caller::Agent { folder: None }).await?;
    engine.stop().await;
    Ok(())
}
