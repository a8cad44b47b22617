//! Tokens: in a variable that the settings name, in the system's keychain, or in a private file.
//!
//! All of this can block, on the disk or on a keychain's dialog.

use std::io::ErrorKind;
use std::path::PathBuf;

use nightdesk_connectors::Secret;
use nightdesk_rules::{Duration, Invalid};
use url::Url;

use crate::config::SecretStore;
use crate::error::Result;
use crate::home::{unusable, write_private};
use crate::host::Host;

/// A keychain that was locked may be open by then.
pub(crate) const TOKEN_RETRY: Duration = Duration::minutes(10);
const KEYCHAIN_SERVICE: &str = "nightdesk";

/// Where the settings say that a service is, and in which variable its token.
pub(crate) struct Whereabouts {
    pub url: Option<Url>,
    pub variable: Option<String>,
}

/// The token for `service`, if there is one.
pub(crate) fn get(host: &Host, service: &str, at: &Whereabouts) -> Result<Option<Secret>, Invalid> {
    if let Some(name) = &at.variable {
        let token = host.variable(name).filter(|token| !token.trim().is_empty());
        return token.map(|token| Some(Secret::new(token))).ok_or_else(|| {
            Invalid::new(
                format!("the variable that `token_env` names under [{service}] is not set"),
                format!("set it and restart the daemon, or run `nightdesk connect {service}`"),
            )
        });
    }
    let given_for = std::fs::read_to_string(origin_file(host, service)).ok();
    if let Some((given_for, url)) =
        given_for.zip(at.url.as_ref()).filter(|(given, url)| *given != origin(url))
    {
        return Err(Invalid::new(
            format!(
                "the token for {service} was given for {given_for}, so it is not sent to {}",
                origin(url)
            ),
            format!("mend the address under [{service}], or run `nightdesk connect {service}`"),
        ));
    }
    let unreadable = |cause: String| {
        let fix = format!("unlock the keychain, or run `nightdesk connect {service}` again");
        Invalid::new(format!("the token for {service} cannot be read ({cause})"), fix)
    };
    // The marker spares a keychain dialog for services that were never connected.
    if keychain_marker(host, service).exists() {
        let token = keychain(host, service).and_then(|entry| entry.get_password());
        return token.map(|token| Some(Secret::new(token))).map_err(|e| unreadable(e.to_string()));
    }
    match std::fs::read_to_string(file(host, service)) {
        Ok(token) => Ok(Some(Secret::new(token))),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) => Err(unreadable(error.to_string())),
    }
}

/// Keeps `token`, which may then be sent only to the server at `url`, and says where.
pub(crate) fn set(
    host: &Host,
    store: SecretStore,
    service: &str,
    url: Option<&Url>,
    token: &Secret,
) -> Result<String> {
    let folder = host.home.secrets();
    std::fs::create_dir_all(&folder).map_err(unusable(&folder))?;
    // The old token goes first, so that a crash here cannot pair it with the new server.
    remove(host, service)?;
    url.map_or(Ok(()), |url| write_private(&origin_file(host, service), &origin(url)))?;
    let in_keychain = store == SecretStore::Auto
        && keychain(host, service).and_then(|entry| entry.set_password(token.expose())).is_ok();
    if in_keychain {
        write_private(&keychain_marker(host, service), "")?;
        return Ok("the system's keychain".into());
    }
    write_private(&file(host, service), token.expose())?;
    Ok(file(host, service).display().to_string())
}

pub(crate) fn remove(host: &Host, service: &str) -> Result<()> {
    remove_from_keychain(host, service)?;
    remove_file(file(host, service))?;
    remove_file(origin_file(host, service))
}

fn remove_from_keychain(host: &Host, service: &str) -> Result<()> {
    let marker = keychain_marker(host, service);
    if marker.exists()
        && let Err(error) = keychain(host, service).and_then(|entry| entry.delete_credential())
    {
        tracing::warn!(service, %error, "an old token is left in the keychain");
    }
    remove_file(marker)
}

fn remove_file(path: PathBuf) -> Result<()> {
    match std::fs::remove_file(&path) {
        Err(error) if error.kind() != ErrorKind::NotFound => Err(unusable(&path)(error).into()),
        _ => Ok(()),
    }
}

fn keychain(host: &Host, service: &str) -> keyring::Result<keyring::Entry> {
    keyring::Entry::new(KEYCHAIN_SERVICE, &format!("{service}-{}", host.id))
}

fn file(host: &Host, service: &str) -> PathBuf {
    host.home.secrets().join(service)
}

fn keychain_marker(host: &Host, service: &str) -> PathBuf {
    file(host, service).with_added_extension("keychain")
}

fn origin_file(host: &Host, service: &str) -> PathBuf {
    file(host, service).with_added_extension("origin")
}

fn origin(url: &Url) -> String {
    url.origin().ascii_serialization()
}
