//! The sandbox on Linux.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{fs, io};

use super::places::{Access, Places, widest_first};
use crate::process::Launch;
use crate::{Environment, ProcessError};

/// How its own errors begin, and what usually helps.
pub(super) const COMPLAINT: (&str, &str) = (
    "bwrap: ",
    "bubblewrap needs unprivileged user namespaces, which containers and AppArmor may forbid",
);

/// No `--die-with-parent`: it watches the thread that started the process, not the daemon.
const ALWAYS: &str = "--unshare-pid --unshare-ipc --new-session --cap-drop ALL --ro-bind / / --dev /dev --proc /proc";

/// Folders that are replaced by empty ones, since other programs' sockets lie there. Each comes
/// with how many levels below it make up something that a launch may need.
const EMPTIED: [(&str, usize); 3] = [("/tmp", 1), ("/var/tmp", 1), ("/run/user", 2)];
/// Services that would run something outside on request.
const SERVICES: [&str; 5] =
    ["/run/dbus", "/run/docker.sock", "/run/podman", "/run/screen", "/run/systemd/private"];

pub(super) fn program(environment: &Environment) -> Result<PathBuf, ProcessError> {
    let missing = "`bwrap` was not found: install the package bubblewrap";
    environment.find_program("bwrap").ok_or_else(|| ProcessError::Sandbox(missing.into()))
}

pub(super) fn arguments(
    planned: Places,
    launch: &Launch<'_, OsString>,
) -> io::Result<Vec<OsString>> {
    let emptied = EMPTIED.iter().filter_map(|(path, _)| Path::new(path).canonicalize().ok());
    let mut places: Places = emptied.map(|path| (path, Access::Private)).collect();
    places.extend(still_needed(&planned, launch).map(|path| (path, Access::Read)));
    let services = SERVICES.iter().filter_map(|path| Path::new(path).canonicalize().ok());
    places.extend(services.map(|path| (path, Access::Hidden)));
    for (path, access) in planned {
        // Its entries are bound one by one into an empty folder, so a new one stays in the sandbox.
        if access == Access::Locks {
            for entry in fs::read_dir(&path)? {
                let entry = entry?.path();
                if entry.extension().is_none_or(|ending| ending != "lock") {
                    places.push((entry, Access::Read));
                }
            }
        }
        places.push((path, access));
    }
    widest_first(&mut places);

    let mut arguments: Vec<OsString> = ALWAYS.split(' ').map(OsString::from).collect();
    for (path, access) in &places {
        let path = path.as_os_str();
        let words = match access {
            Access::Read => vec!["--ro-bind-try".as_ref(), path, path],
            Access::Write => vec!["--bind".as_ref(), path, path],
            Access::Private | Access::Locks => vec!["--tmpfs".as_ref(), path],
            Access::Hidden if Path::new(path).is_dir() => {
                vec!["--tmpfs".as_ref(), path, "--remount-ro".as_ref(), path]
            }
            Access::Hidden => vec!["--ro-bind".as_ref(), "/dev/null".as_ref(), path],
        };
        arguments.extend(words.into_iter().map(OsString::from));
    }
    arguments.extend(["--chdir".into(), launch.folder.canonicalize()?.into(), "--".into()]);
    Ok(arguments)
}

/// What lies in an emptied folder although the launch names it: the program, its files, `HOME`.
fn still_needed(planned: &Places, launch: &Launch<'_, OsString>) -> impl Iterator<Item = PathBuf> {
    let variable = |name| launch.environment.get(name).unwrap_or_default();
    let mut named: Vec<PathBuf> = std::env::split_paths(variable("PATH")).collect();
    named.extend([variable("HOME").into(), launch.program.to_owned(), launch.folder.to_owned()]);
    named.extend(launch.arguments.iter().map(PathBuf::from));
    named.retain(|path| path.is_absolute());
    let real: Vec<_> = named.iter().filter_map(|path| path.canonicalize().ok()).collect();

    let top = |path: &PathBuf| {
        EMPTIED.iter().find_map(|&(folder, levels)| {
            let below: Vec<_> = path.strip_prefix(folder).ok()?.iter().take(levels).collect();
            (below.len() == levels).then(|| Path::new(folder).join(PathBuf::from_iter(below)))
        })
    };
    let tops: BTreeSet<PathBuf> = named.iter().chain(&real).filter_map(top).collect();
    tops.into_iter().filter(|top| !planned.iter().any(|(path, _)| top.starts_with(path)))
}
