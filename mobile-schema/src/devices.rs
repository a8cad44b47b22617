use nightdesk_rules::Time;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::Subscription;

serial_id!(DeviceId);

/// A phone or a browser that has been paired.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Device {
    pub id: DeviceId,
    pub name: String,
    pub role: Role,
    pub created: Time,
    /// To within five minutes.
    pub last_seen: Time,
    /// Null if it has not subscribed to pushes.
    pub push: Option<Subscription>,
}

words! {
    Role {
        /// It may do all that the owner may.
        Control,
        /// It may look, and get pushes.
        Monitor,
    }
}

/// Who the token belongs to.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Me {
    pub role: Role,
    /// Null for the owner's token.
    pub device: Option<Device>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewPairing {
    /// `control` by default.
    pub role: Option<Role>,
}

/// A code that pairs one device. Has no `Debug`, since it is a secret.
#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct Pairing {
    /// Like `K7QM-2XPD`.
    pub code: String,
    pub role: Role,
    pub expires: Time,
    /// Opens the app with the code, from anywhere. Null without a `public_url` that others reach.
    pub url: Option<String>,
    /// The same, on the daemon's own host.
    pub local_url: String,
}

/// Has no `Debug`, since it holds a secret.
#[derive(Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Redeem {
    /// Case, spaces and dashes do not matter.
    pub code: String,
    /// What to call the device.
    pub name: String,
}

/// Has no `Debug`, since it holds a secret.
#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct Paired {
    /// Shown only this once.
    pub token: String,
    pub device: Device,
}
