//! The promises under strain. `NIGHTDESK_LONG=1` gives these tests their full length.

mod floods;
mod kills;
mod night;
mod secrets;
mod simulation;
mod sizes;

fn short_or_long<T>(short: T, long: T) -> T {
    if std::env::var_os("NIGHTDESK_LONG").is_some() { long } else { short }
}
