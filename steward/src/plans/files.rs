//! The Steward's folder: what the person tells it, what it remembers, and each day's copies.

use std::path::{Path, PathBuf};

use nightdesk_engine::extension::{Result, Tx, blocking, check_length};
use nightdesk_engine::files::read_text;
use nightdesk_engine::{Engine, Error, write_private};
use nightdesk_mobile_schema::{NewText, Plan, StewardFile};
use nightdesk_rules::{Duration, Time};

use crate::advice::doubts::Slot;

/// All of either file that a briefing has room for.
pub(super) const FILE_CHARS: usize = 8000;
const DAILY: [&str; 2] = ["briefing-", "plan-"];

#[derive(Debug, Clone, Copy)]
pub enum File {
    Instructions,
    Memory,
}

impl File {
    fn path(self, engine: &Engine) -> PathBuf {
        engine.home().steward().join(match self {
            Self::Instructions => "STEWARD.md",
            Self::Memory => "memory.md",
        })
    }
}

/// One that is not there is empty.
pub async fn read_file(engine: &Engine, file: File) -> Result<StewardFile> {
    let path = file.path(engine);
    blocking(move || {
        let text = match path.symlink_metadata() {
            Ok(_) => read_text(std::fs::File::open(&path), 1),
            Err(_) => Ok(String::new()),
        };
        let path = path.display().to_string();
        let text = text.map_err(|invalid| {
            Error::conflict(format!("{path}: {}", invalid.message), invalid.fix)
        })?;
        Ok(StewardFile { path, text: text.replace("\r\n", "\n") })
    })
    .await
}

/// For a person.
pub async fn write_file(
    engine: &Engine,
    file: File,
    NewText { text }: NewText,
) -> Result<StewardFile> {
    replace(engine, file, text).await?;
    if let File::Memory = file {
        memory_slot().vouch_for(engine).await?;
    }
    read_file(engine, file).await
}

pub(super) fn memory_slot() -> Slot {
    Slot { owner: super::RULE.into(), name: "memory".into() }
}

pub(super) async fn replace(engine: &Engine, file: File, text: String) -> Result<()> {
    check_length("text", Some(&text), FILE_CHARS)?;
    let path = file.path(engine);
    blocking(move || Ok(write_private(&path, &text)?)).await
}

fn date(zone: &jiff::tz::TimeZone, time: Time) -> String {
    zone.to_datetime(time.timestamp()).date().to_string()
}

/// The day's last takes the place of its others.
pub(super) fn keep_daily(tx: &mut Tx<'_>, what: &str, text: String) {
    let name = format!("{what}-{}.md", date(&tx.live.policy.zone, tx.now));
    tx.write_file(tx.home().steward().join(name), text);
}

pub(super) fn framed(plan: &Plan, tally: &str, summary: &str) -> String {
    let cost = plan.cost.cost_usd.map_or("cost unknown".into(), |cost| format!("${cost:.2}"));
    let (minutes, turns) = (plan.minutes.unwrap_or_default(), plan.turns);
    format!(
        "# Plan {}\n\n{}\n\n{tally}\nRun: {minutes:.1} min, {turns} turns, {cost}\n",
        plan.id,
        summary.trim()
    )
}

pub(super) async fn remove_old(engine: &Engine) -> Result<()> {
    let (live, folder) = (engine.live(), engine.home().steward());
    let oldest_kept =
        date(&live.policy.zone, engine.now() - Duration::days(live.config.history_days));
    let is_old = move |path: &Path| {
        let name = path.file_name()?.to_str()?.strip_suffix(".md")?;
        let day: jiff::civil::Date =
            DAILY.iter().find_map(|prefix| name.strip_prefix(prefix))?.parse().ok()?;
        Some(day.to_string() < oldest_kept)
    };
    blocking(move || {
        let files = folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
        files
            .filter(|path| is_old(path) == Some(true))
            .for_each(|path| drop(std::fs::remove_file(path)));
        Ok(())
    })
    .await
}
