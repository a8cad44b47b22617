//! Finding events to try a rule on.

use std::sync::Arc;

use nightdesk_mobile_schema::Basis;
use nightdesk_rules::{
    Data, Event, EventType, Family, Invalid, Rule, Scope, Time, read_events, shorten, suggest,
};
use serde_json::{Value, json};

use crate::callers::Caller;
use crate::engine::Engine;
use crate::error::{Error, Result};
use crate::events::{SEEN_BY, SELECT, from_row};

/// How far back it looks for an event that passes the conditions, when the newest do not.
const SEARCHED: u32 = 2000;
/// The same among a query's tickets, each of which may cost a request.
const TICKETS_SEARCHED: usize = 30;
const ENVELOPE: [&str; 7] = ["id", "source", "type", "subject", "time", "received", "data"];

impl Engine {
    /// The events, oldest first, with where they came from in a word and in a phrase.
    pub(super) async fn events_to_try(
        &self,
        rule: &Arc<Rule>,
        asked: Option<Value>,
        most: u32,
        caller: &Caller,
    ) -> Result<(Basis, String, Vec<Event>)> {
        let (live, now) = (self.live(), self.clock.now());
        match asked {
            Some(Value::String(id)) => {
                let on = format!("the event `{}`", shorten(&id, 80));
                return Ok((
                    Basis::Chosen,
                    on,
                    vec![aimed_at(rule, self.chosen(rule, id, caller).await?)],
                ));
            }
            Some(given) => {
                return Ok((
                    Basis::MadeUp,
                    "an event that was made up".into(),
                    vec![read(rule, given, now)?],
                ));
            }
            None => {}
        }
        if let Some(schedule) = &rule.trigger.schedule {
            let fires = schedule.fires_after(now, live.policy.zone_of(rule)).take(most as usize);
            let ticks = fires.map(|fire| fire.tick(&rule.id, false)).collect();
            return Ok((Basis::Schedule, "the next times of its schedule".into(), ticks));
        }
        let stored = self.newest_fitting(rule, most, caller).await?;
        if !stored.is_empty() {
            return Ok((Basis::History, "the newest events that fit its trigger".into(), stored));
        }

        let mut why = "no event that fits its trigger has come".to_owned();
        // A query of a task's choosing would read any ticket with the person's token.
        if let Some(poll) = live.policy.poll(rule).filter(|_| caller.task().is_none()) {
            match self
                .sources
                .tickets(&poll, &rule.trigger.kind, TICKETS_SEARCHED.max(most as usize))
                .await
            {
                Ok(tickets) if tickets.is_empty() => {
                    why = "its query finds no ticket that fits now".into()
                }
                Ok(mut tickets) => {
                    let me = live.policy.switches.me(rule);
                    let passes = |data: &Data| rule.when.hold(Scope::of(&data.parse()), me);
                    let mut older = tickets.split_off(tickets.len().min(most as usize));
                    if !tickets.iter().any(passes) {
                        tickets
                            .extend(older.iter().position(passes).map(|at| older.swap_remove(at)));
                    }
                    let events = (1..)
                        .zip(tickets.into_iter().rev())
                        .map(|(n, data)| made_up(rule, n, data, now));
                    let on =
                        "the tickets that its query finds now, as if they had just come".into();
                    return Ok((Basis::Query, on, events.collect()));
                }
                Err(error) => why = format!("its query could not be asked ({error})"),
            }
        }
        let sample = Data::from(&EventType::named(&rule.trigger.kind)?.sample());
        Ok((
            Basis::MadeUp,
            format!("a sample event, since {why}"),
            vec![made_up(rule, 1, sample, now)],
        ))
    }

    async fn chosen(&self, rule: &Rule, id: String, caller: &Caller) -> Result<Event> {
        let (kind, task) = (rule.trigger.kind.clone(), caller.task());
        self.read(move |db| {
            let select = format!(
                "{SELECT} WHERE type = ? AND id = ? AND (?3 IS NULL OR {SEEN_BY}) ORDER BY seq DESC"
            );
            let found = db.row(&select, &[&kind, &id, &task, &task], from_row)?;
            found.ok_or_else(|| {
                Error::not_found(&format!("`{kind}` event with the id"), shorten(&id, 80))
            })
        })
        .await
    }

    /// If none of the newest passes the conditions, the newest that does comes too.
    async fn newest_fitting(
        &self,
        rule: &Arc<Rule>,
        most: u32,
        caller: &Caller,
    ) -> Result<Vec<Event>> {
        let (live, rule, task) = (self.live(), rule.clone(), caller.task());
        self.read(move |db| {
            let select = format!(
                "{SELECT} WHERE type = ? AND coalesce(subject = ?, 1) AND (?3 IS NULL OR {SEEN_BY})
                   AND +source != ? ORDER BY seq DESC LIMIT ?"
            );
            let (subject, me) = (live.policy.subject(&rule), live.policy.switches.me(&rule));
            let (mut events, mut one_passes) = (Vec::new(), false);
            let params = [
                &rule.trigger.kind as _,
                &subject as _,
                &task as _,
                &task as _,
                &Event::RUN_NOW as _,
                &SEARCHED.max(most) as _,
            ];
            db.visit(&select, &params, |row| {
                let event = from_row(row)?;
                let passes = rule.when.hold(Scope::of(&event.data.parse()), me);
                if events.len() < most as usize || passes {
                    events.push(aimed_at(&rule, event));
                }
                one_passes |= passes;
                Ok(events.len() < most as usize || !one_passes)
            })?;
            events.reverse();
            Ok(events)
        })
        .await
    }
}

/// Reads a whole event, of which every key may be left out, or else just its data.
fn read(rule: &Rule, given: Value, now: Time) -> Result<Event> {
    let Some(keys) = given.as_object() else {
        return Err(
            Invalid::new("`event` is neither an id nor an object", "give one of those").into()
        );
    };
    let is_whole = keys.keys().all(|key| ENVELOPE.contains(&key.as_str()))
        && (given["data"].is_object() || given["type"] == rule.trigger.kind);
    let mut event = json!({"id": "made-up-1", "source": "dry-run", "type": rule.trigger.kind});
    if is_whole {
        keys.iter().for_each(|(key, value)| event[key] = value.clone());
    } else {
        event["data"] = given;
    }
    let read = read_events(&event.to_string(), Some(now)).map_err(Error::InvalidEvent)?;
    let event =
        read.into_iter().find(|event| event.kind == rule.trigger.kind).ok_or_else(|| {
            Invalid::new(
                format!(
                    "the rule's trigger is `{}`, and the event is of another type",
                    rule.trigger.kind
                ),
                "make them the same",
            )
        })?;
    let event_type = EventType::named(&event.kind)?;
    let data = event.data.parse();
    let mut fields = data.as_object().into_iter().flat_map(|data| data.keys());
    if let Some(odd) =
        fields.find(|name| event_type.family != Family::Custom && event_type.field(name).is_none())
    {
        let known: Vec<_> = event_type.fields().map(|field| field.name).collect();
        let message = format!("`{}` is not a field of `{}`", shorten(odd, 60), event.kind);
        return Err(Invalid::new(message, suggest(odd, known)).into());
    }
    Ok(aimed_at(rule, event))
}

fn made_up(rule: &Rule, number: u32, data: Data, time: Time) -> Event {
    let (id, source, kind) =
        (format!("made-up-{number}"), "dry-run".into(), rule.trigger.kind.clone());
    aimed_at(rule, Event { id, source, kind, subject: None, time, received: None, data })
}

/// Makes the rule's trigger fit the event, whichever poll or rule it came from.
fn aimed_at(rule: &Rule, event: Event) -> Event {
    if rule.trigger.family() == Family::Manual || event.is_run_now() {
        Event { source: Event::RUN_NOW.into(), subject: Some(rule.id.to_string()), ..event }
    } else {
        Event { subject: None, ..event }
    }
}
