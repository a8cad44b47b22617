//! From a run to a notification in Chromium. Only the hop from a push service to a browser is left
//! out: DevTools hands the decrypted push to the service worker.

use serde_json::json;

use super::{web, web_push};
use crate::fakes::push_service::{Behaviour, FakePushService};

#[test]
#[ignore = "needs the peers: run tests/peers/run"]
fn the_service_worker_shows_every_push_even_while_the_app_has_the_focus() {
    let service = FakePushService::start();
    web::play("pushes", "phone", |question| match *question.split(' ').collect::<Vec<_>>() {
        ["subscription", browser] => service.subscription(browser)["web_push"].clone(),
        ["push", browser, number] => {
            web_push::open(&service.delivery(browser, number.parse().unwrap()))["payload"].clone()
        }
        ["drop", browser] => {
            service.set(browser, Behaviour::Answers(410));
            json!(null)
        }
        _ => panic!("{question}?"),
    });
}
