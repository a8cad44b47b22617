use std::path::PathBuf;

use nightdesk_mobile_schema::{Code, NewEvent, Receipt};
use nightdesk_rules::limits::JSON_VALUES;
use nightdesk_rules::{Event, read_events};
use serde_json::{Map, Value, json};

use super::arguments::{json_object, pair};
use crate::daemon::Daemon;
use crate::failure::{Failure, Result};
use crate::files::read_event_file;
use crate::terminal::{Output, View, count, now};

/// A batch is decided in one go, and other work waits for it.
const MOST_IN_BATCH: usize = 1000;
/// Too few to hold more values than a request may. A larger event goes alone.
const BATCH_BYTES: usize = 2 * JSON_VALUES;

/// Send events of your own
#[derive(clap::Args)]
#[command(
    override_usage = "nightdesk emit [OPTIONS] <TYPE> [KEY=VALUE]...\n       nightdesk emit --file <FILE>",
    after_help = r#"Examples:
  nightdesk emit custom.build state=red tries=3 --id build-1841
  nightdesk emit custom.deploy --data '{"hosts":["a","b"]}'
  nightdesk emit --file events.jsonl"#
)]
pub struct Command {
    /// Like `custom.build`
    #[arg(value_name = "TYPE", required_unless_present = "file")]
    kind: Option<String>,
    /// Fields of its data. `true`, `false` and plain numbers are those; all else is text
    #[arg(value_name = "KEY=VALUE", value_parser = pair)]
    fields: Vec<(String, String)>,
    /// All of its data, as a JSON object
    #[arg(long, value_name = "JSON", value_parser = json_object, conflicts_with = "fields")]
    data: Option<Map<String, Value>>,
    /// With the source, its identity: a repeat is ignored [default: a new one]
    #[arg(long)]
    id: Option<String>,
    /// What sends it
    #[arg(long, default_value = "cli")]
    source: String,
    /// The id of the only rule that it is for [default: every rule of its type]
    #[arg(long)]
    subject: Option<String>,
    /// Send the whole events in this JSON or JSON Lines file; `-` is standard input
    #[arg(long, conflicts_with_all = ["kind", "fields", "data", "id", "source", "subject"])]
    file: Option<PathBuf>,
}

impl Command {
    pub fn run(self, out: Output) -> Result {
        let events = match &self.file {
            Some(file) => read_event_file(file, Some(now()))?,
            None => self.event()?,
        };
        let receipt = send(&Daemon::find()?, &events)?;
        out.show(&receipt, |view, receipt| draw(view, &events, receipt))
    }

    /// The event that the arguments describe, checked as the daemon would check it.
    fn event(self) -> Result<Vec<Event>> {
        let fields = self.fields.into_iter().map(|(key, text)| (key, field_value(text)));
        let event = NewEvent {
            id: self.id.unwrap_or_else(|| uuid::Uuid::new_v4().to_string()),
            source: self.source,
            kind: self.kind.unwrap_or_default(),
            subject: self.subject,
            time: None,
            data: self.data.unwrap_or_else(|| fields.collect()),
        };
        read_events(&json!(event).to_string(), Some(now())).map_err(|problems| Failure::Broken {
            code: Code::InvalidEvent,
            detail: "the event was not sent".into(),
            problems: problems.0,
        })
    }
}

/// What would not come back as it was typed, like `007` or `1.10`, stays text.
fn field_value(text: String) -> Value {
    match serde_json::from_str(&text) {
        Ok(Value::Bool(flag)) => flag.into(),
        Ok(Value::Number(number)) if number.to_string() == text => number.into(),
        _ => text.into(),
    }
}

fn send(daemon: &Daemon, mut events: &[Event]) -> Result<Receipt> {
    let mut total = Receipt::default();
    while let Some(batch) = events.split_off(..batch_length(events)).filter(|b| !b.is_empty()) {
        let receipt: Result<Receipt> = match batch {
            [only] => daemon.post(&[&"events"], only),
            _ => daemon.post(&[&"events"], &batch),
        };
        let receipt = receipt.map_err(|failure| match total.stored + total.repeats {
            0 => failure,
            sent => failure.noting(&format!(
                "{} had arrived before this. Sending all again is safe, since a repeat is ignored.",
                count(sent, "event")
            )),
        })?;
        total.stored += receipt.stored;
        total.repeats += receipt.repeats;
    }
    Ok(total)
}

/// How many of the first events fit one request as a JSON list; one at least, if there is one.
fn batch_length(events: &[Event]) -> usize {
    let mut bytes = "[".len();
    let fitting = events.iter().take(MOST_IN_BATCH).take_while(|event| {
        bytes += serde_json::to_string(event).map_or(0, |json| json.len()) + ",".len();
        bytes <= BATCH_BYTES
    });
    fitting.count().max(1).min(events.len())
}

fn draw(view: &mut View, events: &[Event], Receipt { stored, repeats }: &Receipt) {
    view.line(match (events, stored, repeats) {
        ([only], 1, _) => format!("Stored the event {}.", only.id),
        ([only], ..) => format!("Ignored the event {}: {} sent it before.", only.id, only.source),
        (_, _, 0) => format!("Stored {}.", count(stored, "event")),
        _ => {
            format!("Stored {}, and ignored {}.", count(stored, "event"), count(repeats, "repeat"))
        }
    });
    if *stored > 0 {
        view.hint("`nightdesk runs` shows what the rules did.");
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_field_is_a_number_only_if_that_loses_nothing() {
        let typed = ["3", "-0.5", "true", "007", "1.10", "12e4", "null", "[1]", "\"a\"", ""];
        assert_eq!(
            Value::from_iter(typed.map(|text| field_value(text.into()))),
            json!([3, -0.5, true, "007", "1.10", "12e4", "null", "[1]", "\"a\"", ""])
        );
    }

    #[test]
    fn a_batch_is_filled_to_the_byte() {
        let event = |padding: usize| {
            let data = json!({"a": "x".repeat(padding)});
            let event = json!({"id": "1", "source": "s", "type": "custom.a", "data": data});
            read_events(&event.to_string(), Some(Default::default())).unwrap().remove(0)
        };
        let room = BATCH_BYTES - serde_json::to_string(&[event(0), event(0)]).unwrap().len();
        assert_eq!(batch_length(&[event(0), event(room), event(0)]), 2);
        assert_eq!(batch_length(&[event(0), event(room + 1)]), 1);
        assert_eq!(batch_length(&vec![event(0); 1001]), 1000);
        assert_eq!(batch_length(&[]), 0);
    }
}
