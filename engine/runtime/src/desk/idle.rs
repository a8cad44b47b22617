//! How long the system has had no key press or pointer move.

use nightdesk_local::{Environment, probe};
use nightdesk_rules::Duration;
use nightdesk_workspace::Exit;

use crate::machine::Machine;

/// A program that prints the idle time.
struct IdleProgram<'a> {
    command: &'a [&'a str],
    /// The time is the first number after this text.
    label: &'a str,
    units_per_second: u64,
}

/// For macOS; for GNOME, where X11's answer would miss Wayland's windows; and for X11.
const SYSTEM_PROGRAMS: [IdleProgram<'static>; 3] = [
    IdleProgram {
        command: &["ioreg", "-r", "-d", "1", "-c", "IOHIDSystem"],
        label: "\"HIDIdleTime\" =",
        units_per_second: 1_000_000_000,
    },
    IdleProgram {
        command: &[
            "gdbus",
            "call",
            "--session",
            "--dest=org.gnome.Mutter.IdleMonitor",
            "--object-path=/org/gnome/Mutter/IdleMonitor/Core",
            "--method=org.gnome.Mutter.IdleMonitor.GetIdletime",
        ],
        label: "uint64",
        units_per_second: 1000,
    },
    IdleProgram { command: &["xprintidle"], label: "", units_per_second: 1000 },
];

/// `None` on a host that cannot tell. The user's `idle_command`, if any, prints milliseconds.
pub(super) async fn read(machine: &Machine, idle_command: &[String]) -> Option<Duration> {
    if !idle_command.is_empty() {
        let command: Vec<&str> = idle_command.iter().map(String::as_str).collect();
        return IdleProgram { command: &command, label: "", units_per_second: 1000 }
            .run(machine)
            .await;
    }
    let has_screen = cfg!(target_os = "macos")
        || ["DISPLAY", "WAYLAND_DISPLAY"].iter().any(|name| machine.variable(name).is_some());
    if !has_screen {
        return None;
    }
    for program in &SYSTEM_PROGRAMS {
        if let Some(idle) = program.run(machine).await {
            return Some(idle);
        }
    }
    None
}

impl IdleProgram<'_> {
    async fn run(&self, machine: &Machine) -> Option<Duration> {
        let result = probe(
            self.command,
            &Environment::for_desktop(&machine.variables),
            &machine.tag("idle"),
        )
        .await
        .ok()??;
        if result.exit == Exit::Exited(0) { self.parse(&result.output) } else { None }
    }

    fn parse(&self, output: &str) -> Option<Duration> {
        let digits = output
            .split_once(self.label)?
            .1
            .trim_start()
            .split(|c: char| !c.is_ascii_digit())
            .next()?;
        Some(Duration::seconds(
            (digits.parse::<u64>().ok()? / self.units_per_second).try_into().ok()?,
        ))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_program_is_read_in_its_own_unit() {
        let outputs =
            ["    {\n      \"HIDIdleTime\" = 93500000000\n    }", "(uint64 93500,)\n", "93500\n"];
        for (program, output) in SYSTEM_PROGRAMS.iter().zip(outputs) {
            assert_eq!(program.parse(output), Some(Duration::seconds(93)));
            assert_eq!(program.parse("couldn't open display :0"), None);
        }
    }
}
