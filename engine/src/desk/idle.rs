//! How long the system has had no key press or pointer move.

use nightdesk_local::{Environment, probe};
use nightdesk_rules::Duration;
use nightdesk_workspace::Exit;

use crate::host::Host;

/// A program that prints the idle time.
struct Meter {
    command: &'static [&'static str],
    /// The number is the first after this.
    label: &'static str,
    per_second: u64,
}

/// macOS; GNOME, where X11's answer would miss Wayland's windows; and X11.
const METERS: [Meter; 3] = [
    Meter {
        command: &["ioreg", "-r", "-d", "1", "-c", "IOHIDSystem"],
        label: "\"HIDIdleTime\" =",
        per_second: 1_000_000_000,
    },
    Meter {
        command: &[
            "gdbus",
            "call",
            "--session",
            "--dest=org.gnome.Mutter.IdleMonitor",
            "--object-path=/org/gnome/Mutter/IdleMonitor/Core",
            "--method=org.gnome.Mutter.IdleMonitor.GetIdletime",
        ],
        label: "uint64",
        per_second: 1000,
    },
    Meter { command: &["xprintidle"], label: "", per_second: 1000 },
];

/// `None` on a host that cannot tell. A command of the person's `own` prints milliseconds.
pub(super) async fn of_system(host: &Host, own: &[String]) -> Option<Duration> {
    if !own.is_empty() {
        return read(host, &Vec::from_iter(own.iter().map(String::as_str)), "", 1000).await;
    }
    let has_screen = cfg!(target_os = "macos")
        || ["DISPLAY", "WAYLAND_DISPLAY"].iter().any(|name| host.variable(name).is_some());
    for Meter { command, label, per_second } in METERS.iter().filter(|_| has_screen) {
        if let Some(idle) = read(host, command, label, *per_second).await {
            return Some(idle);
        }
    }
    None
}

async fn read(host: &Host, command: &[&str], label: &str, per_second: u64) -> Option<Duration> {
    let answer = probe(command, &Environment::for_desktop(&host.variables), &host.tag("idle"))
        .await
        .ok()??;
    number_after(label, &answer.output, per_second).filter(|_| answer.exit == Exit::Exited(0))
}

fn number_after(label: &str, text: &str, per_second: u64) -> Option<Duration> {
    let digits =
        text.split_once(label)?.1.trim_start().split(|c: char| !c.is_ascii_digit()).next()?;
    Some(Duration::seconds((digits.parse::<u64>().ok()? / per_second).try_into().ok()?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_program_is_read_in_its_own_unit() {
        let printed =
            ["    {\n      \"HIDIdleTime\" = 93500000000\n    }", "(uint64 93500,)\n", "93500\n"];
        for (meter, text) in METERS.iter().zip(printed) {
            assert_eq!(
                number_after(meter.label, text, meter.per_second),
                Some(Duration::seconds(93))
            );
            assert_eq!(
                number_after(meter.label, "couldn't open display :0", meter.per_second),
                None
            );
        }
    }
}
