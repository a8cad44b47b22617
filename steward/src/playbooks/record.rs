//! What became of a playbook's proposals, which each next run is told.

use nightdesk_engine::extension::Result;
use nightdesk_engine::{Engine, Error};
use nightdesk_mobile_schema::{ButtonKind, Resolution, TrackRecord};
use nightdesk_rules::RuleId;

use crate::advice::document::{Exposure, one_line};
use crate::proposals::{self, Earlier, has_started_unasked};

const MOST_COUNTED: usize = 200;
const MOST_QUOTED: usize = 10;
const SURE: f64 = 0.8;

pub async fn track_record(engine: &Engine, rule: RuleId) -> Result<TrackRecord> {
    check_exists(engine, &rule).await?;
    of(engine, rule.to_string(), &mut Exposure::default()).await
}

pub(super) async fn check_exists(engine: &Engine, rule: &RuleId) -> Result<()> {
    let id = rule.clone();
    engine
        .read(move |db| db.has_rule(&id))
        .await?
        .then_some(())
        .ok_or_else(|| Error::not_found("rule", rule))
}

pub(super) async fn of(
    engine: &Engine,
    owner: String,
    exposure: &mut Exposure,
) -> Result<TrackRecord> {
    let earlier = engine.read(move |db| {
        let newest = proposals::of_owner(db, &owner)?.into_iter().take(MOST_COUNTED);
        newest.map(|one| one.sourced(db)).collect::<Result<Vec<_>>>()
    });
    let (mut record, mut quoted, mut sure_but_dismissed) = (TrackRecord::default(), Vec::new(), 0);
    for sourced in earlier.await? {
        let one @ Earlier { item, facts, title, task } = &sourced.what;
        let (count, said) = match item.resolution {
            None => (&mut record.open, None),
            Some(Resolution::Accepted) => {
                let count = match task {
                    _ if facts.button != ButtonKind::Start => &mut record.accepted,
                    _ if one.is_under_way() => &mut record.under_way,
                    Some(task) if engine.has_landed(task.id).await? => &mut record.merged,
                    _ => &mut record.abandoned,
                };
                (
                    count,
                    Some("accepted with a note")
                        .filter(|_| item.remark.is_some() && !has_started_unasked(item)),
                )
            }
            Some(Resolution::Dismissed) => {
                sure_but_dismissed += u32::from(facts.confidence >= Some(SURE));
                (&mut record.dismissed, Some("dismissed"))
            }
            Some(Resolution::Done) => (&mut record.done_by_hand, Some("done by hand")),
            Some(Resolution::Withdrawn) if facts.superseded_by.is_some() => {
                (&mut record.superseded, None)
            }
            Some(Resolution::Withdrawn) => (&mut record.withdrawn, None),
            Some(Resolution::Expired) => (&mut record.expired, None),
        };
        *count += 1;
        if let Some(how) = said.filter(|_| quoted.len() < MOST_QUOTED) {
            let remark = item
                .remark
                .as_ref()
                .map(|remark| format!(": {}", one_line(remark, 250)))
                .unwrap_or_default();
            quoted.push(format!(
                "- “{}” was {how}{remark}",
                exposure.line(title, 120, sourced.is_outside)
            ));
        }
    }
    record.text = [tally(&record)]
        .into_iter()
        .chain(lessons(&record, sure_but_dismissed))
        .chain(quoted)
        .collect::<Vec<_>>()
        .join("\n");
    Ok(record)
}

fn tally(record: &TrackRecord) -> String {
    let counts = [
        (record.merged, "merged"),
        (record.under_way, "under way"),
        (record.abandoned, "started and abandoned"),
        (record.accepted, "accepted"),
        (record.done_by_hand, "done by hand"),
        (record.dismissed, "dismissed"),
        (record.superseded, "superseded"),
        (record.withdrawn, "withdrawn"),
        (record.expired, "unanswered"),
        (record.open, "open"),
    ];
    let counts: Vec<_> = counts
        .iter()
        .filter(|(count, _)| *count > 0)
        .map(|(count, fate)| format!("{count} {fate}"))
        .collect();
    if counts.is_empty() {
        "No proposal so far.".into()
    } else {
        format!("Proposals so far: {}.", counts.join(", "))
    }
}

fn lessons(record: &TrackRecord, sure_but_dismissed: u32) -> impl Iterator<Item = String> {
    let wanted = record.merged + record.under_way + record.accepted + record.done_by_hand;
    let too_sure = (sure_but_dismissed >= 3 && sure_but_dismissed > wanted / 2)
        .then(|| format!("{sure_but_dismissed} with a confidence of {SURE} or more were dismissed, so the confidence has been too high."));
    let hasty = (record.superseded >= 3 && record.superseded > wanted / 2)
        .then(|| "Many had to be replaced by a later run, so they were made too early.".to_owned());
    too_sure.into_iter().chain(hasty)
}
