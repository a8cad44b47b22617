//! Devices that get pushes.

use serde_json::{Value, json};

use super::{Client, Desk, text};
use crate::fakes::push_service::FakePushService;

impl Desk {
    /// Pairs a new device, and returns a client with its token.
    pub fn paired(&self, name: &str, role: &str) -> Client {
        let code = &self.post("/v1/pairings", json!({"role": role}))["code"];
        let paired = self.post("/v1/pairings/redeem", json!({"code": code, "name": name}));
        self.client().with_token(text(&paired["token"]))
    }

    /// A new device, whose pushes `service` keeps under its name.
    pub fn subscribed_phone(&self, service: &FakePushService, name: &str) -> Client {
        let phone = self.paired(name, "control");
        let (status, setup) = phone.send("PUT", "/v1/me/push", service.subscription(name));
        assert_eq!(status, 200, "{setup}");
        phone
    }

    /// Presses one of a push's `actions`, with no other credential.
    pub fn press(&self, action: &Value) -> (u16, Value) {
        let body = json!({"token": text(&action["token"])}).to_string();
        self.client().send_bare("POST", "/v1/answers", &[], body).unwrap()
    }
}
