//! Where a browser wants its pushes. All of it is outside input, and a secret.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use nightdesk_rules::{Invalid, shorten};
use url::Url;
use web_push_native::Auth;
use web_push_native::p256::PublicKey;

use nightdesk_rules::is_loopback;

const ENDPOINT_BYTES: usize = 2048;
/// The browsers' services. Each stands for the names below it too.
const KNOWN_HOSTS: [&str; 5] = [
    "push.apple.com",
    "fcm.googleapis.com",
    "jmt17.google.com",
    "push.services.mozilla.com",
    "notify.windows.com",
];

pub struct Subscription {
    endpoint: Url,
    public_key: PublicKey,
    auth: [u8; 16],
}

impl Subscription {
    pub fn new(endpoint: &str, p256dh: &str, auth: &str) -> Result<Self, Invalid> {
        let invalid =
            |what: &str| Invalid::new(what, "send the subscription as the browser gave it");
        if endpoint.len() > ENDPOINT_BYTES {
            return Err(invalid(&format!("`endpoint` is over {ENDPOINT_BYTES} bytes")));
        }
        let endpoint = Url::parse(endpoint).ok().filter(|url| {
            let is_private =
                url.scheme() == "https" || (url.scheme() == "http" && is_loopback(url));
            is_private && url.username().is_empty() && url.password().is_none()
        });
        let decode = |text: &str| BASE64_URL_SAFE_NO_PAD.decode(text.trim_end_matches('=')).ok();
        let public_key = decode(p256dh).and_then(|bytes| PublicKey::from_sec1_bytes(&bytes).ok());
        let auth = decode(auth).and_then(|bytes| bytes.try_into().ok());
        Ok(Self {
            endpoint: endpoint
                .ok_or_else(|| invalid("`endpoint` is not an https address without a login"))?,
            public_key: public_key
                .ok_or_else(|| invalid("`keys.p256dh` is not a P-256 key in base64url"))?,
            auth: auth.ok_or_else(|| invalid("`keys.auth` is not 16 bytes in base64url"))?,
        })
    }

    pub fn is_loopback(&self) -> bool {
        is_loopback(&self.endpoint)
    }

    /// A device must not have the daemon post to any address that it likes.
    pub fn check_host(&self, more_hosts: &[String]) -> Result<(), Invalid> {
        let host = self.endpoint.host_str().unwrap_or_default();
        let is_under = |known: &str| {
            let rest = host.strip_suffix(&known.to_ascii_lowercase());
            rest.is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
        };
        if KNOWN_HOSTS.into_iter().chain(more_hosts.iter().map(String::as_str)).any(is_under) {
            return Ok(());
        }
        Err(Invalid::new(
            format!("`{}` is not a known push service", shorten(host, 100)),
            "if it is this browser's, add it to `web_push.hosts` in the settings",
        ))
    }

    pub(super) fn endpoint(&self) -> &Url {
        &self.endpoint
    }

    /// `text` without those parts of the endpoint that are long enough to be its secret.
    pub(super) fn hidden_in(&self, text: &str) -> String {
        let parts = self.endpoint.path().split('/').chain(self.endpoint.query());
        parts
            .filter(|part| part.len() >= 12)
            .fold(text.into(), |text, part| text.replace(part, "…"))
    }

    pub(super) fn encrypt(&self, payload: &[u8]) -> Result<Vec<u8>, Invalid> {
        web_push_native::encrypt(payload.to_vec(), &self.public_key, &Auth::from(self.auth))
            .map_err(|error| {
                Invalid::new(
                    format!("the push cannot be encrypted ({error})"),
                    "please report this",
                )
            })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    // The receiver in RFC 8291's example.
    const P256DH: &str =
        "BCVxsr7N_eNgVRqvHtD0zTZsEc6-VV-JvLexhqUzORcxaOzi6-AYWXvTBHm4bjyPjs7Vd8pZGH6SRpkNtoIAiw4";
    const AUTH: &str = "BTBZMqHH6r4Tts7J_aSIgg";

    fn is_taken(endpoint: &str) -> bool {
        let more = ["Push.Example".to_owned()];
        Subscription::new(endpoint, P256DH, AUTH).and_then(|one| one.check_host(&more)).is_ok()
    }

    #[test]
    fn only_https_at_a_known_service_is_taken() {
        for endpoint in [
            "https://web.push.apple.com/Qx",
            "https://fcm.googleapis.com/fcm/send/a:b",
            "https://updates.push.services.mozilla.com/wpush/v2/g",
            "https://wns2-par02p.notify.windows.com/w/?token=a%2b",
            "https://push.example:8443/a",
        ] {
            assert!(is_taken(endpoint), "{endpoint}");
        }
        for endpoint in [
            "http://fcm.googleapis.com/a",
            "https://notpush.example/a",
            "https://push.apple.com.other.example/a",
            "https://fcm.googleapis.com@other.example/a",
            "https://me:pw@fcm.googleapis.com/a",
            "https://192.0.2.1/a",
            "file:///a",
            "",
            &format!("https://fcm.googleapis.com/{}", "a".repeat(3000)),
        ] {
            assert!(!is_taken(endpoint), "{endpoint}");
        }
    }

    #[test]
    fn keys_of_the_wrong_shape_are_refused() {
        let new = |p256dh, auth| Subscription::new("https://push.example", p256dh, auth).is_ok();
        let (padded, off_curve) = (format!("{AUTH}=="), P256DH.replace("xsr7", "xsr8"));
        assert!(new(P256DH, &padded));
        for (p256dh, auth) in [(P256DH, "AAAA"), (P256DH, "é"), (AUTH, AUTH), (&off_curve, AUTH)] {
            assert!(!new(p256dh, auth), "{p256dh} {auth}");
        }
    }

    #[test]
    fn the_largest_payload_encrypts_to_what_services_take() {
        let to = Subscription::new("https://push.example", P256DH, AUTH).unwrap();
        assert_eq!(to.encrypt(&[b'a'; super::super::PAYLOAD_BYTES]).unwrap().len(), 4096);
    }
}
