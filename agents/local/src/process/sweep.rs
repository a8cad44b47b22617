//! Finding and ending the processes that belong to a tag.

use std::collections::HashSet;
use std::thread::sleep;
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, kill};
use nix::unistd::{Pid, getpgid, getpgrp, getpid};
use sysinfo::{ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System, UpdateKind};

use super::{ProcessTag, TAG_VARIABLE};

/// How long processes get to end after SIGTERM.
const GRACE: Duration = Duration::from_secs(3);
const PAUSE: Duration = Duration::from_millis(25);
/// A process can fork between the search and the signal, so killing takes several rounds.
const KILL_ROUNDS: usize = 40;
/// Too short a time for the system to use all process ids and begin again.
const YOUNG: Duration = Duration::from_secs(1);
/// With more ids than this to try, it is as quick to list every process.
const MOST_IDS_TRIED: u32 = 100;

/// A process id alone can be reused; with its start time it names one process.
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
    began: Instant,
    /// Kept between searches: a child that cleared its environment is known only by its parent,
    /// which may end first.
    found: HashSet<Identity>,
}

impl Sweep {
    pub fn new(tag: ProcessTag, group: Option<u32>) -> Self {
        Self { tag, group: group.and_then(pid), began: Instant::now(), found: HashSet::new() }
    }

    /// Gives how many processes there were.
    pub async fn end(mut self) -> usize {
        let ending = tokio::task::spawn_blocking(move || {
            let deadline = Instant::now() + GRACE;
            let mut alive = self.signal(Signal::SIGTERM);
            while alive && Instant::now() < deadline {
                sleep(PAUSE);
                alive = !self.search().is_empty();
            }
            if alive {
                self.kill();
            }
            self.found.len()
        });
        ending.await.unwrap_or_default()
    }

    pub fn kill(&mut self) {
        for _ in 0..KILL_ROUNDS {
            if !self.signal(Signal::SIGKILL) {
                return;
            }
            sleep(PAUSE);
        }
        tracing::warn!(tag = %self.tag, "some processes outlived SIGKILL");
    }

    /// Gives whether there was any process to signal.
    fn signal(&mut self, signal: Signal) -> bool {
        let members = self.search();
        for &member in &members {
            // It may have just ended, or be another user's; the next search tells.
            let _ = kill(member, signal);
        }
        !members.is_empty()
    }

    /// The tagged processes, their children, and the process groups that they lead.
    fn search(&mut self) -> HashSet<Pid> {
        let mut others = living_processes(&self.tag, self.ids_since_start().as_deref());
        let mut members = HashSet::new();
        let mut groups: HashSet<Pid> = self.group.into_iter().collect();
        loop {
            let joining: Vec<Process> = others
                .extract_if(.., |process| {
                    process.tagged
                        || self.found.contains(&process.identity)
                        || process.parent.is_some_and(|parent| members.contains(&parent))
                        || process.group.is_some_and(|group| groups.contains(&group))
                })
                .collect();
            if joining.is_empty() {
                return members;
            }
            for process in joining {
                let (id, _) = process.identity;
                self.found.insert(process.identity);
                members.insert(id);
                groups.extend(process.group.filter(|&group| group == id && group != getpgrp()));
            }
        }
    }

    /// Linux gives out ids in turn, so all that a young child has started lies between its id and
    /// the newest. Looking at every process takes much longer than a quick command does.
    fn ids_since_start(&self) -> Option<Vec<sysinfo::Pid>> {
        let first = self.group.filter(|_| self.began.elapsed() < YOUNG)?.as_raw().cast_unsigned();
        let newest = std::fs::read_to_string("/proc/sys/kernel/ns_last_pid").ok()?;
        let newest: u32 = newest.trim().parse().ok()?;
        let are_few = newest.checked_sub(first)? < MOST_IDS_TRIED;
        are_few.then(|| (first..=newest).map(sysinfo::Pid::from_u32).collect())
    }
}

/// Every running process but this one, or only those `among` some ids.
fn living_processes(tag: &ProcessTag, among: Option<&[sysinfo::Pid]>) -> Vec<Process> {
    let mut system = match System::new() {
        Ok(system) => system,
        Err(error) => {
            tracing::warn!(%error, "cannot list processes, so leftovers keep running");
            return Vec::new();
        }
    };
    let details = ProcessRefreshKind::nothing().without_tasks().with_environ(UpdateKind::Always);
    let which = among.map_or(ProcessesToUpdate::All, ProcessesToUpdate::Some);
    system.refresh_processes_specifics(which, true, details);

    let describe = |process: &sysinfo::Process| {
        let id = pid(process.pid().as_u32()).filter(|&id| id != getpid())?;
        let mut tags = process
            .environ()
            .iter()
            .filter_map(|entry| entry.to_str()?.strip_prefix(TAG_VARIABLE)?.strip_prefix('='));
        let tagged = tags.any(|found| tag.covers(found));
        let parent = process.parent().and_then(|parent| pid(parent.as_u32()));
        // 0 stands for any group outside this PID namespace.
        let group = getpgid(Some(id)).ok().filter(|group| group.as_raw() != 0);
        Some(Process { identity: (id, process.start_time()), parent, group, tagged })
    };
    let living = system.processes().values().filter(|one| one.status() != ProcessStatus::Zombie);
    living.filter_map(describe).collect()
}

fn pid(raw: u32) -> Option<Pid> {
    raw.try_into().ok().filter(|&raw| raw > 0).map(Pid::from_raw)
}
