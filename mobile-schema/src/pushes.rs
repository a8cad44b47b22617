use nightdesk_rules::Time;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{DeviceId, ItemId, ItemKind, RunId, TaskId};

serial_id!(PushId);

/// One notification to one device or topic, and what became of it.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Push {
    pub id: PushId,
    /// `web_push`, `apns` or `ntfy`. Null if there was nowhere to send it.
    pub channel: Option<String>,
    /// Null on ntfy.
    pub device: Option<DeviceId>,
    /// Null too once the device is revoked.
    pub device_name: Option<String>,
    pub title: String,
    pub body: String,
    /// What a tap opens. Without it, that is its item, its task or its run.
    pub url: Option<String>,
    pub item: Option<ItemId>,
    pub task: Option<TaskId>,
    pub run: Option<RunId>,
    pub state: PushState,
    /// Why it has not been sent.
    pub message: Option<String>,
    pub attempts: u32,
    pub created: Time,
    pub next_attempt: Option<Time>,
}

words! {
    PushState {
        Pending,
        /// The service took it. None says whether the phone showed it.
        Sent,
        Failed,
        /// It was no longer needed, mostly because its item was answered first.
        Withdrawn,
    }
}

/// What a device needs in order to subscribe, and how its subscription is doing.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct PushSetup {
    /// The `applicationServerKey` to subscribe with, in base64url.
    pub web_push_key: String,
    pub subscription: Option<Subscription>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Subscription {
    /// `web_push` or `apns`.
    pub channel: String,
    pub state: SubscriptionState,
    /// What is wrong.
    pub message: Option<String>,
    /// When its service last took a push.
    pub last_sent: Option<Time>,
}

words! {
    SubscriptionState {
        Active,
        /// The last push did not go through. Later ones are still tried.
        Failing,
        /// Its service has dropped it. The device should unsubscribe, and subscribe afresh.
        Expired,
    }
}

/// Has no `Debug`, since it holds secrets.
#[derive(Clone, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Subscribe {
    WebPush(WebPushSubscription),
    Apns(ApnsSubscription),
}

/// A browser's `PushSubscription.toJSON()`. Its other keys are ignored.
#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct WebPushSubscription {
    pub endpoint: String,
    pub keys: WebPushKeys,
}

/// Both in base64url.
#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct WebPushKeys {
    pub p256dh: String,
    pub auth: String,
}

#[derive(Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ApnsSubscription {
    /// The device token, in hex.
    pub token: String,
    /// Whether the app is a development build.
    #[serde(default)]
    pub sandbox: bool,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct TestPush {
    /// Every device and ntfy by default.
    pub device: Option<DeviceId>,
}

/// A press of a push's button. Has no `Debug`, since it holds a secret.
#[derive(Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct PushAnswer {
    pub token: String,
}

impl PushAnswer {
    pub const ROUTE: &str = "/v1/answers";
}

/// What a Web Push decrypts to: a declarative push message. Safari shows it by itself; elsewhere
/// the service worker does.
#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct WebPushPayload {
    /// Always 8030.
    pub web_push: u16,
    /// The status's `decisions` when it was sent.
    pub app_badge: u32,
    pub notification: WebPushNotification,
}

#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct WebPushNotification {
    pub title: String,
    pub body: String,
    /// What a tap opens. Absolute, http or https, and on another site if a `push` step says so.
    pub navigate: String,
    /// A notification replaces an earlier one with the same tag.
    pub tag: String,
    /// Again, where Safari 18.4 looks for it.
    pub app_badge: u32,
    pub data: PushData,
}

/// What a native app gets through APNs.
#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct ApnsPayload {
    pub aps: Aps,
    /// What a tap opens.
    pub url: String,
    #[serde(flatten)]
    pub data: PushData,
}

#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct Aps {
    pub alert: ApsAlert,
    pub badge: u32,
    pub sound: String,
    /// The item's kind, if the push has both an `accept` and a `dismiss` button.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub category: Option<ItemKind>,
}

#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct ApsAlert {
    pub title: String,
    pub body: String,
}

#[derive(Clone, Default, Serialize, Deserialize, ToSchema)]
pub struct PushData {
    pub item: Option<ItemId>,
    /// Its buttons: up to three. A client that has no room for them all should show none.
    pub actions: Vec<PushAction>,
}

/// A button. Has no `Debug`, since it holds a secret.
#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct PushAction {
    pub title: String,
    pub verb: PushVerb,
    /// For `POST /v1/answers`. It works once, within a day, and while the item is as it was shown.
    pub token: String,
}

words! {
    PushVerb { Accept, Dismiss }
}
