//! Random tokens, and the digests that are stored in their place.

use sha2::{Digest, Sha256};

pub fn random_token() -> String {
    format!("nd_{}", hex::encode(random_bytes()))
}

pub fn random_bytes() -> [u8; 32] {
    rand::random()
}

/// Tokens are 256 random bits, so a fast digest without salt is enough.
pub fn digest(token: &str) -> String {
    hex::encode(Sha256::digest(token))
}
