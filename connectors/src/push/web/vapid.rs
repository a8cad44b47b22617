//! The key by which push services know the sender.

use aws_lc_rs::rand::SystemRandom;
use aws_lc_rs::signature::{ECDSA_P256_SHA256_FIXED_SIGNING as ES256, EcdsaKeyPair, KeyPair};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD as BASE64, Engine};
use nightdesk_rules::{Invalid, Time};
use serde_json::json;

use crate::push::seconds;
use crate::secret::Secret;

/// Every subscription is tied to it, so it is made once and kept.
pub struct Key(EcdsaKeyPair);

impl Key {
    /// A new key, in the form that [`Self::read`] takes.
    pub fn generate() -> Result<Secret, Invalid> {
        let made = EcdsaKeyPair::generate_pkcs8(&ES256, &SystemRandom::new());
        Ok(Secret::new(BASE64.encode(made.map_err(no_randomness)?)))
    }

    pub fn read(stored: &Secret) -> Option<Self> {
        EcdsaKeyPair::from_pkcs8(&ES256, &BASE64.decode(stored.expose()).ok()?).ok().map(Self)
    }

    /// What a browser subscribes with.
    pub fn public(&self) -> String {
        BASE64.encode(self.0.public_key())
    }

    /// The `Authorization` header for the push service at `origin`.
    pub(super) fn authorize(
        &self,
        origin: &str,
        contact: &str,
        until: Time,
    ) -> Result<Secret, Invalid> {
        let header = json!({"typ": "JWT", "alg": "ES256"});
        let claims = json!({"aud": origin, "exp": seconds(until), "sub": contact});
        let signed = [header, claims].map(|part| BASE64.encode(part.to_string())).join(".");
        let signature = self.0.sign(&SystemRandom::new(), signed.as_bytes());
        let signature = BASE64.encode(signature.map_err(no_randomness)?);
        Ok(Secret::new(format!("vapid t={signed}.{signature}, k={}", self.public())))
    }
}

fn no_randomness(_: aws_lc_rs::error::Unspecified) -> Invalid {
    Invalid::new("the system gave no random numbers", "restart the daemon")
}
