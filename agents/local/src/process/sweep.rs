//! Finds and stops the processes that belong to a tag.

use std::collections::HashSet;
use std::thread::sleep;
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, kill};
use nix::unistd::{Pid, getpgid, getpgrp, getpid};
use sysinfo::{ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System, UpdateKind};

use super::{ProcessTag, TAG_VARIABLE};

/// How long processes get to exit after SIGTERM.
const GRACE_PERIOD: Duration = Duration::from_secs(3);
const POLL_INTERVAL: Duration = Duration::from_millis(25);
/// A process can fork between the search and the signal, so killing takes several rounds.
const MAX_KILL_ROUNDS: usize = 40;

/// A process id and a start time. The id alone is not unique, because ids are reused.
type Identity = (Pid, u64);

struct Process {
    identity: Identity,
    parent: Option<Pid>,
    group: Option<Pid>,
    tagged: bool,
}

#[derive(Clone)]
pub(super) struct Sweep {
    tag: ProcessTag,
    group: Option<Pid>,
    /// The processes found by earlier searches. A child that cleared its environment can be found
    /// only through its parent, and the parent may exit first.
    found: HashSet<Identity>,
}

impl Sweep {
    pub fn new(tag: ProcessTag, group: Option<u32>) -> Self {
        Self { tag, group: group.and_then(pid), found: HashSet::new() }
    }

    /// Stops the processes, and returns how many were found.
    pub async fn end(mut self) -> usize {
        let task = tokio::task::spawn_blocking(move || {
            let deadline = Instant::now() + GRACE_PERIOD;
            let mut alive = self.signal(Signal::SIGTERM);
            while alive && Instant::now() < deadline {
                sleep(POLL_INTERVAL);
                alive = !self.search().is_empty();
            }
            if alive {
                self.kill();
            }
            self.found.len()
        });
        task.await.unwrap_or_default()
    }

    pub fn kill(&mut self) {
        for _ in 0..MAX_KILL_ROUNDS {
            if !self.signal(Signal::SIGKILL) {
                return;
            }
            sleep(POLL_INTERVAL);
        }
        tracing::warn!(tag = %self.tag, "some processes are still running after SIGKILL");
    }

    /// Returns whether there was any process to signal.
    fn signal(&mut self, signal: Signal) -> bool {
        let members = self.search();
        for &member in &members {
            // This fails if the process just exited or belongs to another user. The next search
            // shows whether it is still running.
            let _ = kill(member, signal);
        }
        !members.is_empty()
    }

    /// Returns the tagged processes, their children, and the process groups that they lead.
    fn search(&mut self) -> HashSet<Pid> {
        let mut others = running_processes(&self.tag);
        let mut members = HashSet::new();
        let mut groups: HashSet<Pid> = self.group.into_iter().collect();
        loop {
            let new_members: Vec<Process> = others
                .extract_if(.., |process| {
                    process.tagged
                        || self.found.contains(&process.identity)
                        || process.parent.is_some_and(|parent| members.contains(&parent))
                        || process.group.is_some_and(|group| groups.contains(&group))
                })
                .collect();
            if new_members.is_empty() {
                return members;
            }
            for process in new_members {
                let (id, _) = process.identity;
                self.found.insert(process.identity);
                members.insert(id);
                if process.group == Some(id) && id != getpgrp() {
                    groups.insert(id);
                }
            }
        }
    }
}

/// Every running process except this one.
fn running_processes(tag: &ProcessTag) -> Vec<Process> {
    let mut system = match System::new() {
        Ok(system) => system,
        Err(error) => {
            tracing::warn!(%error, "cannot list processes, so leftover processes keep running");
            return Vec::new();
        }
    };
    let details = ProcessRefreshKind::nothing().without_tasks().with_environ(UpdateKind::Always);
    system.refresh_processes_specifics(ProcessesToUpdate::All, true, details);

    let describe = |process: &sysinfo::Process| {
        let id = pid(process.pid().as_u32()).filter(|&id| id != getpid())?;
        let mut tags = process
            .environ()
            .iter()
            .filter_map(|entry| entry.to_str()?.strip_prefix(TAG_VARIABLE)?.strip_prefix('='));
        let tagged = tags.any(|found| tag.includes(found));
        let parent = process.parent().and_then(|parent| pid(parent.as_u32()));
        // 0 stands for any group outside this PID namespace.
        let group = getpgid(Some(id)).ok().filter(|group| group.as_raw() != 0);
        Some(Process { identity: (id, process.start_time()), parent, group, tagged })
    };
    let running =
        system.processes().values().filter(|process| process.status() != ProcessStatus::Zombie);
    running.filter_map(describe).collect()
}

fn pid(raw: u32) -> Option<Pid> {
    raw.try_into().ok().filter(|&raw| raw > 0).map(Pid::from_raw)
}
