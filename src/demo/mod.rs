//! `nightdesk demo`: the real daemon, with a history made by replaying a morning of sample events.

use std::error::Error;
use std::fs;
use std::net::SocketAddr;
use std::path::Path;
use std::process::Command;

use nightdesk_config::Home;
use nightdesk_mobile_schema::{Enable, NewCard, Paging, RunFilter};
use nightdesk_rules::{Duration, Outcome};
use nightdesk_runtime::{Caller, Clock, DaemonUrls, Opened, RuleSubmission};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::program::running_path;
use crate::serve;
use crate::terminal::{Output, now};

type Result<T = ()> = std::result::Result<T, Box<dyn Error>>;

#[derive(Deserialize)]
struct Samples {
    rules: Vec<Value>,
    written_by_an_agent: Value,
    cards: Vec<NewCard>,
    /// Oldest first.
    events: Vec<SampleEvent>,
}

#[derive(Deserialize)]
struct SampleEvent {
    ago: Duration,
    #[serde(rename = "type")]
    kind: String,
    data: Value,
}

pub fn run(listen: SocketAddr, out: Output) -> Result {
    serve::start_logging();
    let folder = tempfile::Builder::new().prefix("nightdesk-demo-").tempdir()?;
    create_project(&folder.path().join("sample-shop"))?;
    let home = Home::at(folder.path().join("home"))?;
    fs::create_dir(home.folder())?;
    fs::write(home.config(), include_str!("config.toml"))?;

    let samples = toml::from_str(include_str!("samples.toml"))?;
    tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?
        .block_on(load_samples(samples, &home))?;
    let opened = Opened::open(
        home,
        running_path(),
        Clock::system(),
        std::env::vars_os(),
        &nightdesk_steward::Advisers,
    )?;
    opened.mark_as_demo();
    serve::until_stopped(opened, Some(listen), out)
}

fn create_project(folder: &Path) -> Result {
    fs::create_dir(folder)?;
    fs::write(folder.join("README.md"), "# Sample shop\n\nA project for trying Nightdesk.\n")?;
    fs::write(folder.join("prices.csv"), "item,price\ntea,3.50\nmug,\n")?;
    let commit =
        ["-c", "user.name=Sample", "-c", "user.email=sample@example.com", "commit", "-m", "Start"];
    for arguments in [&["init"][..], &["add", "."], &commit] {
        // Clear the environment: the user's settings could require signing or select another
        // repository.
        let mut git = Command::new("git");
        git.env_clear().envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
        let output = git.args(arguments).current_dir(folder).output();
        let output = output.map_err(|error| format!("cannot run git ({error}): install git"))?;
        if !output.status.success() {
            return Err(format!("git failed: {}", String::from_utf8_lossy(&output.stderr)).into());
        }
    }
    Ok(())
}

/// Loads the sample data on a manual clock, so that the history has times in the past.
async fn load_samples(samples: Samples, home: &Home) -> Result {
    let end = now();
    let length = samples.events.first().map(|first| first.ago).unwrap_or_default();
    let clock = Clock::manual(end - length);
    let opened = Opened::open(
        home.clone(),
        running_path(),
        clock.clone(),
        std::env::vars_os(),
        &nightdesk_steward::Advisers,
    )?;
    let engine = opened.start(DaemonUrls::default()).await?;
    for document in samples.rules {
        let saved = engine
            .save_rule(RuleSubmission { document, ..RuleSubmission::default() }, &Caller::User)
            .await?;
        engine.enable_rule(saved.id, Enable::default()).await?;
    }
    for card in samples.cards {
        engine.add_card(card, &Caller::User).await?;
    }
    for (number, SampleEvent { ago, kind, data }) in (1..).zip(samples.events) {
        clock.advance((end - ago).since(clock.now()));
        let event = json!({"id": format!("sample-{number}"), "source": "sample", "type": kind, "data": data});
        engine.post_events(&event.to_string()).await?;
        let running = RunFilter { outcome: Some(Outcome::Running), ..RunFilter::default() };
        while !engine.runs(running.clone(), Paging::default()).await?.items.is_empty() {
            tokio::time::sleep(std::time::Duration::from_millis(10)).await;
        }
    }
    let written =
        RuleSubmission { document: samples.written_by_an_agent, ..RuleSubmission::default() };
    engine.save_rule(written, &Caller::Agent { folder: None }).await?;
    engine.stop().await;
    Ok(())
}
