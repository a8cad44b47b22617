//! Codes that pair a device. They are only in memory.

use std::sync::{Mutex, MutexGuard, PoisonError};

use nightdesk_mobile_schema::{DeviceId, NewPairing, Paired, Pairing, Redeem, Role};
use nightdesk_rules::{Duration, Invalid, Time, limits};

use super::{digest, view};
use crate::callers::{random_bytes, random_token};
use crate::engine::Engine;
use crate::error::{Error, Result, check_text};

/// Crockford's, which has no letters that pass for digits. Eight of them are 40 bits.
const ALPHABET: &[u8; 32] = b"0123456789ABCDEFGHJKMNPQRSTVWXYZ";
const LIFETIME: Duration = Duration::minutes(10);
const MOST_CODES: usize = 20;
/// From anywhere, since behind a proxy all callers have one address.
const MOST_MISSES: usize = 5;
const MISS_WINDOW: Duration = Duration::minutes(1);

#[derive(Default)]
pub(crate) struct Pairings(Mutex<Open>);

#[derive(Default)]
struct Open {
    offers: Vec<Offer>,
    misses: Vec<Time>,
}

struct Offer {
    digest: String,
    role: Role,
    expires: Time,
    /// The device that asked for it.
    by: Option<DeviceId>,
}

impl Pairings {
    fn lock(&self) -> MutexGuard<'_, Open> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn forget_those_of(&self, device: DeviceId) {
        self.lock().offers.retain(|offer| offer.by != Some(device));
    }

    fn take(&self, code: &str, now: Time) -> Result<Role> {
        let Open { offers, misses } = &mut *self.lock();
        misses.retain(|miss| now.since(*miss) < MISS_WINDOW);
        if misses.len() >= MOST_MISSES {
            return Err(Error::RateLimited(Invalid::new(
                "too many wrong codes were tried",
                "wait a minute",
            )));
        }
        let typed = digest(&canonical(code));
        let found = offers.iter().position(|offer| offer.digest == typed && now < offer.expires);
        found.map(|at| offers.remove(at).role).ok_or_else(|| {
            misses.push(now);
            Error::Unauthorized(
                "that code is wrong, used or expired: `nightdesk pair` gives a new one".into(),
            )
        })
    }
}

fn canonical(typed: &str) -> String {
    let symbols = typed.chars().filter(char::is_ascii_alphanumeric);
    symbols.collect::<String>().to_ascii_uppercase().replace('O', "0").replace(['I', 'L'], "1")
}

impl Engine {
    pub fn offer_pairing(&self, request: NewPairing, by: Option<DeviceId>) -> Pairing {
        let (role, expires) = (request.role.unwrap_or(Role::Control), self.clock.now() + LIFETIME);
        let symbols =
            random_bytes().map(|byte| char::from(ALPHABET[usize::from(byte) % ALPHABET.len()]));
        let code =
            format!("{}-{}", String::from_iter(&symbols[..4]), String::from_iter(&symbols[4..8]));
        let offers = &mut self.pairings.lock().offers;
        offers.insert(0, Offer { digest: digest(&canonical(&code)), role, expires, by });
        offers.truncate(MOST_CODES);

        // In the fragment, which no server or proxy gets to log.
        let link = |address: &str| format!("{address}/#/pair/{code}");
        let local_url = link(self.door.get().map_or("", |door| &door.url));
        Pairing {
            url: self.live().config.phone_address().as_deref().map(link),
            local_url,
            code,
            role,
            expires,
        }
    }

    pub async fn redeem_pairing(&self, Redeem { code, name }: Redeem) -> Result<Paired> {
        check_text("name", &name, limits::NAME_CHARS)?;
        let (role, token) = (self.pairings.take(&code, self.clock.now())?, random_token());
        self.write(move |tx| {
            let id = tx.db.insert(
                "INSERT INTO devices (name, role, token_sha256, created, last_seen) VALUES (?, ?, ?, ?4, ?4)",
                &[&name.trim(), &role, &digest(&token), &tx.now],
            )?;
            Ok(Paired { device: view(tx.db, id)?, token })
        })
        .await
    }
}
