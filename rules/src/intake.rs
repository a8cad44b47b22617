//! Reading events that come from outside: a request's body, or a line of a file.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde_json::value::RawValue;

use crate::catalog::EventType;
use crate::document::{Sound, json_problem, without_mark};
use crate::event::{Data, Event};
use crate::limits;
use crate::problem::{Invalid, Problem, Problems, shorten, suggest};
use crate::time::Time;

const KEYS: [&str; 7] = ["id", "source", "type", "subject", "time", "received", "data"];
/// What a CloudEvents library adds by itself.
const IGNORED_KEYS: [&str; 3] = ["specversion", "datacontenttype", "dataschema"];

/// Reads one event or a list of them. An event with no `time` gets `now`, if that is given.
pub fn read_events(text: &str, now: Option<Time>) -> Result<Vec<Event>, Problems> {
    let text = without_mark(text);
    // `data` is kept as text, so this is the one place that proves that it can be parsed later.
    serde_json::from_str::<Sound<false>>(text).map_err(|error| json_problem(&error))?;
    if !text.trim_start().starts_with('[') {
        return Ok(vec![read_event(text, now)?]);
    }
    let list: Vec<&RawValue> = serde_json::from_str(text).map_err(|error| json_problem(&error))?;
    let events = list.iter().enumerate().map(|(position, one)| {
        read_event(one.get(), now).map_err(|Problems(problems)| {
            Problems(problems.into_iter().map(|p| p.within(format!("[{position}]"))).collect())
        })
    });
    events.collect()
}

fn read_event(text: &str, now: Option<Time>) -> Result<Event, Problems> {
    if text.len() > limits::EVENT_BYTES {
        return Err(Problem::new("", "the event is over the limit of 5 MiB", "send less").into());
    }
    let Ok(mut keys) = serde_json::from_str::<BTreeMap<Cow<'_, str>, &RawValue>>(text) else {
        let fix = r#"write it like {"id":"1","source":"ci","type":"custom.build","data":{}}"#;
        return Err(Problem::new("", "an event is a JSON object", fix).into());
    };
    keys.retain(|key, value| value.get() != "null" && !IGNORED_KEYS.contains(&key.as_ref()));
    let mut reader = Reader { keys, problems: Vec::new() };

    let id = reader.required("id", "give each event its own, so that a repeat is recognised");
    let source = reader.required("source", "name what sends it, like `ci`");
    let kind = reader.required("type", "name it like `custom.build`");
    let unknown_type = kind.as_deref().and_then(|kind| EventType::named(kind).err());
    reader.problems.extend(unknown_type.map(|invalid| invalid.at("type")));
    let subject = reader.text("subject");
    let received = reader.time("received");
    if now.or(received).is_none() && !reader.keys.contains_key("time") {
        reader.required("time", "add it, like `2027-01-04T09:00:00Z`");
    }
    let time = reader.time("time").or(now).or(received);
    let data = reader.data();
    let Reader { keys, mut problems } = reader;
    problems.extend(keys.keys().map(|key| {
        let key = shorten(key, 60);
        Problem::new(&key, format!("`{key}` is not a key of an event"), suggest(&key, KEYS))
    }));

    match (id, source, kind, time) {
        (Some(id), Some(source), Some(kind), Some(time)) if problems.is_empty() => {
            Ok(Event { id, source, kind, subject, time, received, data })
        }
        _ => Err(Problems(problems)),
    }
}

/// Takes the keys of an event one by one, so that those left over are unknown.
struct Reader<'a> {
    keys: BTreeMap<Cow<'a, str>, &'a RawValue>,
    problems: Vec<Problem>,
}

impl Reader<'_> {
    fn required(&mut self, key: &str, fix: &str) -> Option<String> {
        if !self.keys.contains_key(key) {
            self.problems.push(Problem::new(key, format!("`{key}` is missing"), fix));
        }
        self.text(key)
    }

    fn text(&mut self, key: &str) -> Option<String> {
        let invalid = match serde_json::from_str::<String>(self.keys.remove(key)?.get()) {
            Ok(text) if text.is_empty() => Invalid::new("it is empty", "fill it in"),
            Ok(text) if text.len() <= limits::EVENT_NAME_BYTES => return Some(text),
            Ok(_) => {
                Invalid::new(format!("it is over {} bytes", limits::EVENT_NAME_BYTES), "shorten it")
            }
            Err(_) => Invalid::new("it is not text", "put it in double quotes"),
        };
        self.problems.push(invalid.at(key));
        None
    }

    fn time(&mut self, key: &str) -> Option<Time> {
        self.text(key)?.parse().map_err(|invalid: Invalid| self.problems.push(invalid.at(key))).ok()
    }

    fn data(&mut self) -> Data {
        match self.keys.remove("data") {
            Some(object) if object.get().starts_with('{') => return Data(object.to_owned()),
            Some(_) => {
                let fix = r#"wrap it, like {"value": …}"#;
                self.problems.push(Problem::new("data", "it is not an object", fix));
            }
            None => {}
        }
        Data::from(&serde_json::json!({}))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn refusal(text: &str) -> String {
        read_events(text, Some(Time::default())).unwrap_err().to_string()
    }

    #[test]
    fn data_stays_as_it_was_sent() {
        let text =
            r#"{"specversion":"1.0","id":"1","source":"s","type":"custom.a","data":{"b": 1.0}}"#;
        let events = read_events(text, Some(Time::from_millis(5))).unwrap();
        assert_eq!((events[0].data.json(), events[0].time.millis()), (r#"{"b": 1.0}"#, 5));
    }

    #[test]
    fn problems_name_the_event_and_the_key() {
        let good = r#"{"id":"1","source":"s","type":"custom.a"}"#;
        let bad = r#"{"id":2,"type":"slack.mesage","time":"noon","dat":{}}"#;
        insta::assert_snapshot!(refusal(&format!("[{good},{bad}]")), @r"
        [1].id: it is not text: put it in double quotes
        [1].source: `source` is missing: name what sends it, like `ci`
        [1].type: `slack.mesage` is not an event type: did you mean `slack.message`?
        [1].time: `noon` is not a time with an offset: write it like `2027-01-04T09:00:00Z`
        [1].dat: `dat` is not a key of an event: did you mean `data`?
        ");
    }

    #[test]
    fn data_that_could_not_be_parsed_later_is_refused_now() {
        let deep = format!("{}{}", "[".repeat(200), "]".repeat(200));
        for value in [r#""\ud800""#, "1e999", &deep] {
            let text =
                format!(r#"{{"id":"1","source":"s","type":"custom.a","data":{{"a":{value}}}}}"#);
            assert!(refusal(&text).contains("not JSON that can be read"), "{value}");
        }
    }
}
