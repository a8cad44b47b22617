//! A backtest over 100,000 stored events, against the version that is on, while new events arrive.
//!
//! `cargo bench -p nightdesk-runtime`

use std::error::Error;
use std::time::Instant;

use nightdesk_config::Home;
use nightdesk_mobile_schema::{DryRunRequest, Enable};
use nightdesk_rules::Duration;
use nightdesk_runtime::{Caller, Clock, DaemonUrls, NoExtension, Opened, RuleSubmission};
use serde_json::{Value, json};

const EVENTS: u32 = 100_000;
const BATCH: u32 = 100;
const PASSES: usize = 5;

fn event(number: u32) -> Value {
    let data = json!({
        "state": if number.is_multiple_of(2) { "red" } else { "green" },
        "job": format!("job-{}", number * 387 % 1000),
        "labels": ["build", "linux"],
        "log": "lorem ipsum ".repeat(80),
    });
    json!({"id": number.to_string(), "source": "bench", "type": "custom.build", "data": data})
}

fn rule(max: u32) -> Value {
    json!({
        "id": "red-builds",
        "trigger": {"type": "custom.build"},
        "when": {"state": "red", "labels": {"contains": "linux"}},
        "dedupe": {"key": "${job}", "for": "1h"},
        "throttle": {"max": max, "per": "1h"},
        "actions": [{"type": "board.add", "title": "${job} is red"}],
    })
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    // `cargo test --all-targets` runs benchmarks too, without this flag.
    if !std::env::args().any(|argument| argument == "--bench") {
        return Ok(());
    }
    let folder = tempfile::tempdir()?;
    let clock = Clock::manual("2027-01-04T00:00:00Z".parse()?);
    let engine = Opened::open(
        Home::at(folder.path())?,
        "nightdesk".into(),
        clock.clone(),
        [],
        &NoExtension,
    )?
    .start(DaemonUrls::default())
    .await?;
    for first in (0..EVENTS).step_by(BATCH as usize) {
        engine
            .post_events(&Value::from_iter((first..first + BATCH).map(event)).to_string())
            .await?;
        clock.advance(Duration::minutes(10));
    }
    let saved = engine
        .save_rule(
            RuleSubmission { document: rule(100), ..RuleSubmission::default() },
            &Caller::User,
        )
        .await?;
    engine.enable_rule(saved.id, Enable::default()).await?;

    let (mut passes, mut waits, mut sent) = (Vec::new(), Vec::new(), 0);
    for _ in 0..PASSES {
        let (tester, started) = (engine.clone(), Instant::now());
        let request =
            DryRunRequest { rule: rule(200), since: Some("7d".into()), ..DryRunRequest::default() };
        let backtest =
            tokio::spawn(async move { tester.dry_run(request, None, &Caller::User).await });
        while !backtest.is_finished() {
            sent += 1;
            let (live, posted) = (
                json!({"id": sent.to_string(), "source": "live", "type": "custom.other"}),
                Instant::now(),
            );
            engine.post_events(&live.to_string()).await?;
            waits.push(posted.elapsed());
            tokio::time::sleep(std::time::Duration::from_millis(5)).await;
        }
        let total = backtest.await??.backtest.ok_or("it was no backtest")?.total;
        passes.push(started.elapsed());
        assert_eq!(total.events, EVENTS);
        println!("{} ran, {} blocked, {} skipped", total.ran, total.blocked, total.skipped);
    }
    passes.sort();
    waits.sort();
    println!(
        "{EVENTS} events of {} bytes: median {:.2?}",
        event(0).to_string().len(),
        passes[PASSES / 2]
    );
    println!(
        "{} live events meanwhile: median {:.2?}, p99 {:.2?}",
        waits.len(),
        waits[waits.len() / 2],
        waits[waits.len() * 99 / 100]
    );
    engine.stop().await;
    Ok(())
}
