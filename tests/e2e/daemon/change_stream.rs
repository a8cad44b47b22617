//! The stream that tells clients what to read again.

use std::io::{BufRead, BufReader, Lines};

use serde_json::{Value, json};

use crate::desk::{Client, Desk};

struct Stream {
    lines: Lines<BufReader<reqwest::blocking::Response>>,
    place: String,
}

impl Stream {
    fn open(client: &Client, place: &str) -> Self {
        let http = reqwest::blocking::Client::builder().no_proxy().build().unwrap();
        let request = http.get(format!("{}/v1/stream", client.url)).bearer_auth(&client.token);
        let response = request.header("last-event-id", place).send().unwrap();
        Self { lines: BufReader::new(response).lines(), place: place.into() }
    }

    /// The topics of the next event, unless the stream has ended.
    fn next(&mut self) -> Option<Vec<Value>> {
        loop {
            let line = self.lines.next()?.unwrap();
            if let Some(place) = line.strip_prefix("id: ") {
                self.place = place.into();
            } else if let Some(data) = line.strip_prefix("data: ") {
                return serde_json::from_str::<Value>(data).unwrap()["topics"].as_array().cloned();
            }
        }
    }

    fn await_topic(&mut self, topic: &str) {
        while !self.next().unwrap().contains(&topic.into()) {}
    }
}

#[test]
fn a_reconnecting_client_gets_the_topics_that_it_missed() {
    let mut desk = Desk::with_clock("");
    let mut stream = Stream::open(&desk.client(), "");
    let everything = stream.next().unwrap();
    desk.save(json!({}));
    stream.await_topic("rules");

    desk.post("/v1/board", json!({"title": "Meanwhile"}));
    let missed = Stream::open(&desk.client(), &stream.place).next().unwrap();
    assert!(missed.contains(&"board".into()) && !missed.contains(&"devices".into()), "{missed:?}");

    desk.set(json!({"limits": {"enabled": false}}));
    stream.await_topic("settings");
    desk.restart();
    assert_eq!(Stream::open(&desk.client(), &stream.place).next().unwrap(), everything);
}

#[test]
fn the_stream_of_a_revoked_device_ends() {
    let desk = Desk::with_clock("");
    let mut stream = Stream::open(&desk.device("monitor"), "");
    stream.next().unwrap();
    desk.call("DELETE", "/v1/devices/1", Value::Null);
    while let Some(topics) = stream.next() {
        assert!(!topics.contains(&"devices".into()));
    }
}
