//! The VAPID key, which identifies the sender to push services.

use aws_lc_rs::rand::SystemRandom;
use aws_lc_rs::signature::{ECDSA_P256_SHA256_FIXED_SIGNING as ES256, EcdsaKeyPair, KeyPair};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD as BASE64, Engine};
use nightdesk_rules::{InvalidValue, Time};
use serde_json::json;

use crate::push::seconds;
use crate::secret::Secret;

/// A VAPID key pair. Subscriptions are bound to it, so it is generated once and stored.
pub struct VapidKey(EcdsaKeyPair);

impl VapidKey {
    /// Generates a key, in the format that [`Self::read`] parses.
    pub fn generate() -> Result<Secret, InvalidValue> {
        let generated = EcdsaKeyPair::generate_pkcs8(&ES256, &SystemRandom::new());
        Ok(Secret::new(BASE64.encode(generated.map_err(random_error)?)))
    }

    pub fn read(stored: &Secret) -> Option<Self> {
        EcdsaKeyPair::from_pkcs8(&ES256, &BASE64.decode(stored.expose()).ok()?).ok().map(Self)
    }

    /// The public key, which a browser needs in order to subscribe.
    pub fn public(&self) -> String {
        BASE64.encode(self.0.public_key())
    }

    /// The `Authorization` header for the push service at `origin`.
    pub(super) fn authorize(
        &self,
        origin: &str,
        contact: &str,
        until: Time,
    ) -> Result<Secret, InvalidValue> {
        let header = json!({"typ": "JWT", "alg": "ES256"});
        let claims = json!({"aud": origin, "exp": seconds(until), "sub": contact});
        let signed = [header, claims].map(|part| BASE64.encode(part.to_string())).join(".");
        let signature = self.0.sign(&SystemRandom::new(), signed.as_bytes());
        let signature = BASE64.encode(signature.map_err(random_error)?);
        Ok(Secret::new(format!("vapid t={signed}.{signature}, k={}", self.public())))
    }
}

fn random_error(_: aws_lc_rs::error::Unspecified) -> InvalidValue {
    InvalidValue::new("the system's random number generator failed", "restart the daemon")
}
