//! The answer to "why does my rule not fire?".

use nightdesk_mobile_schema::{Diagnosis, Finding, FindingKind, Paging, Run, SavedRule};
use nightdesk_rules::{Rule, RuleId, Time};

use crate::engine::Engine;
use crate::error::Result;
use crate::live::Live;
use crate::store::Db;

const EVENTS_SHOWN: u32 = 10;

impl Engine {
    pub async fn diagnose(&self, id: RuleId) -> Result<Diagnosis> {
        let saved = self.rule(id.clone()).await?;
        let paging = Paging { limit: Some(EVENTS_SHOWN), cursor: None };
        let turned_away = self.turned_away(id.clone(), paging).await?.items;
        let (rule, newest) = (
            id.clone(),
            "SELECT id FROM runs WHERE rule = ? AND outcome NOT IN ('dry_run', 'skipped') ORDER BY id DESC",
        );
        let last_run = self
            .read(move |db| {
                db.cell(newest, &[&rule])?.map(|run| crate::runs::view(db, run)).transpose()
            })
            .await?;

        let finding = |kind| move |message| Finding { kind, message };
        let mut findings = Vec::from_iter(why_off(&saved).map(finding(FindingKind::Off)));
        findings.extend(saved.warnings.iter().cloned().map(finding(FindingKind::Hindered)));
        if let Some(newest) = turned_away.first() {
            let message = format!(
                "it turned away `{}` at {}: {}",
                newest.event, newest.received, newest.message
            );
            findings.push(finding(FindingKind::TurnedAway)(message));
        } else if last_run.is_none() {
            let live = self.live();
            let nothing = self.read(move |db| {
                nothing_came(db, &live, &live.version(db, &id, saved.version)?.rule, &saved)
            });
            findings.push(finding(FindingKind::NoEvents)(nothing.await?));
        }
        findings.extend(last_run.as_ref().map(describe).map(finding(FindingKind::LastRun)));
        Ok(Diagnosis { findings, turned_away })
    }
}

fn why_off(saved: &SavedRule) -> Option<String> {
    let because =
        saved.off_reason.as_ref().map(|reason| format!(" ({reason})")).unwrap_or_default();
    (!saved.enabled).then(|| format!("the rule is off{because}"))
}

fn describe(run: &Run) -> String {
    let said = run.message.as_deref().and_then(|message| message.lines().next());
    let said = said.map(|line| format!(": {line}")).unwrap_or_default();
    let waits =
        run.item.map(|item| format!("; it waits for you in item {item}")).unwrap_or_default();
    format!(
        "its newest run, {} at {}, has the outcome `{}`{said}{waits}",
        run.id, run.created, run.outcome
    )
}

fn nothing_came(db: Db<'_>, live: &Live, rule: &Rule, saved: &SavedRule) -> Result<String> {
    let (kind, subject) = (&rule.trigger.kind, live.policy.subject(rule));
    if let Some(fire) = saved.next_fires.first() {
        return Ok(format!(
            "its schedule has not been due while it was on; the next time is {}",
            fire.time
        ));
    }
    if kind == "manual" {
        return Ok("it runs only when you run it".into());
    }
    let mut message = format!("no `{kind}` event for it has come since it was saved");
    let newest = "SELECT subject, received FROM events WHERE type = ? ORDER BY seq DESC";
    let newest =
        db.row(newest, &[kind], |row| Ok((row.get::<Option<String>>(0)?, row.get::<Time>(1)?)))?;
    match newest {
        Some((Some(other), _)) if other != subject => {
            message += &format!(
                "; the newest has the subject `{other}`, and this rule takes `{subject}` or none"
            );
        }
        Some((_, received)) => message += &format!("; the newest came before, at {received}"),
        None => {}
    }
    if live.policy.poll(rule).is_some() {
        message += ". Tickets that already matched when it was switched on do not fire";
    }
    Ok(message)
}
