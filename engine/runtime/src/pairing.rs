//! The codes that pair a device. They are only in memory.

use std::sync::Mutex;

use nightdesk_core::tokens::{digest, random_bytes};
use nightdesk_core::{Error, Result};
use nightdesk_mobile_schema::{DeviceId, Role};
use nightdesk_rules::{Duration, InvalidValue, Time};

use crate::engine::lock;

/// Crockford's, which has no letters that look like digits. A code's eight symbols are 40 bits.
const ALPHABET: &[u8; 32] = b"0123456789ABCDEFGHJKMNPQRSTVWXYZ";
const LIFETIME: Duration = Duration::minutes(10);
const MAX_CODES: usize = 20;
/// From all callers together, since behind a proxy they all have one address.
const MAX_WRONG_CODES: usize = 5;
const WRONG_CODE_WINDOW: Duration = Duration::minutes(1);

#[derive(Default)]
pub(crate) struct Pairings(Mutex<PairingState>);

#[derive(Default)]
struct PairingState {
    /// Newest first.
    codes: Vec<OpenCode>,
    wrong_codes: Vec<Time>,
}

struct OpenCode {
    digest: String,
    role: Role,
    expires: Time,
    requested_by: Option<DeviceId>,
}

impl Pairings {
    /// Returns a new code, and when it expires.
    pub fn create(&self, role: Role, requested_by: Option<DeviceId>, now: Time) -> (String, Time) {
        let symbols =
            random_bytes().map(|byte| char::from(ALPHABET[usize::from(byte) % ALPHABET.len()]));
        let code =
            format!("{}-{}", String::from_iter(&symbols[..4]), String::from_iter(&symbols[4..8]));
        let expires = now + LIFETIME;
        let codes = &mut lock(&self.0).codes;
        codes
            .insert(0, OpenCode { digest: digest(&normalize(&code)), role, expires, requested_by });
        codes.truncate(MAX_CODES);
        (code, expires)
    }

    /// Uses the code up, and returns the role that it grants.
    pub fn redeem(&self, code: &str, now: Time) -> Result<Role> {
        let PairingState { codes, wrong_codes } = &mut *lock(&self.0);
        wrong_codes.retain(|time| now.since(*time) < WRONG_CODE_WINDOW);
        if wrong_codes.len() >= MAX_WRONG_CODES {
            return Err(Error::RateLimited(InvalidValue::new(
                "too many wrong codes were tried",
                "wait a minute",
            )));
        }
        let typed = digest(&normalize(code));
        let Some(index) = codes.iter().position(|code| code.digest == typed && now < code.expires)
        else {
            wrong_codes.push(now);
            return Err(Error::Unauthorized(
                "that code is wrong, used or expired: `nightdesk pair` gives a new one".into(),
            ));
        };
        Ok(codes.remove(index).role)
    }

    pub fn revoke_requested_by(&self, device: DeviceId) {
        lock(&self.0).codes.retain(|code| code.requested_by != Some(device));
    }
}

fn normalize(code: &str) -> String {
    let symbols: String = code.chars().filter(char::is_ascii_alphanumeric).collect();
    symbols.to_ascii_uppercase().replace('O', "0").replace(['I', 'L'], "1")
}
