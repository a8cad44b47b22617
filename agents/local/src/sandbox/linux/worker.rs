//! The worker's two processes: the one that creates the namespaces, and the first one inside.

use std::ffi::OsString;
use std::os::fd::RawFd;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Command, ExitCode};
use std::{fs, io};

use nix::errno::Errno;
use nix::sched::{CloneFlags, unshare};
use nix::sys::prctl;
use nix::sys::signal::{SigSet, Signal};
use nix::sys::wait::{WaitStatus, wait};
use nix::unistd::{getgid, getuid, setsid};

use super::{Context, ERROR_PREFIX, JOB_FILE, Job, mounts, network, privileges};
use crate::sandbox::WORKER_ARGUMENT;

const INIT_ARGUMENT: &str = "--init";
const SETUP_FAILED: u8 = 125;
/// For a program killed by a signal, a shell reports this value plus the signal's number.
const SIGNAL_EXIT_BASE: i32 = 128;

/// The entry point of `nightdesk sandbox-worker`. The process must not have started any thread.
pub fn run_worker(arguments: &[OsString]) -> ExitCode {
    let result = match arguments {
        [scratch] => create_namespaces(Path::new(scratch)),
        [scratch, flag] if flag == INIT_ARGUMENT && std::process::id() == 1 => {
            run_init(Path::new(scratch))
        }
        _ => Err(io::Error::other("only the daemon starts this command")),
    };
    match result {
        Ok(code) => ExitCode::from(u8::try_from(code).unwrap_or(u8::MAX)),
        Err(error) => {
            eprintln!("{ERROR_PREFIX}{error}");
            ExitCode::from(SETUP_FAILED)
        }
    }
}

fn create_namespaces(scratch: &Path) -> io::Result<i32> {
    close_inherited_files().context("close inherited files")?;
    let user = getuid();
    let group = getgid();
    let namespaces = CloneFlags::CLONE_NEWUSER
        | CloneFlags::CLONE_NEWNS
        | CloneFlags::CLONE_NEWNET
        | CloneFlags::CLONE_NEWPID
        | CloneFlags::CLONE_NEWIPC
        | CloneFlags::CLONE_NEWUTS;
    unshare(namespaces).context("create namespaces")?;
    for (file, content) in [
        ("setgroups", "deny".to_owned()),
        ("uid_map", format!("{user} {user} 1")),
        ("gid_map", format!("{group} {group} 1")),
    ] {
        fs::write(Path::new("/proc/self").join(file), content).context("map the user's id")?;
    }
    privileges::keep_for_child().context("pass capabilities on")?;

    // Only a child of this process is inside the new process namespace.
    let mut init = Command::new("/proc/self/exe")
        .args([WORKER_ARGUMENT.as_ref(), scratch.as_os_str(), INIT_ARGUMENT.as_ref()])
        .env_clear()
        .spawn()
        .context("start the sandbox's first process")?;
    // The program gets these signals too. If they killed this process, it could not exit cleanly.
    SigSet::from_iter([Signal::SIGTERM, Signal::SIGINT, Signal::SIGQUIT]).thread_block()?;
    let status = init.wait()?;
    Ok(status.code().unwrap_or(SIGNAL_EXIT_BASE + status.signal().unwrap_or_default()))
}

/// The daemon may have inherited open files, which would give access outside the sandbox.
fn close_inherited_files() -> io::Result<()> {
    let names = fs::read_dir("/proc/self/fd")?.flatten().map(|entry| entry.file_name());
    let open: Vec<RawFd> = names.filter_map(|name| name.to_str()?.parse().ok()).collect();
    for descriptor in open.into_iter().filter(|descriptor| *descriptor > 2) {
        // One descriptor belonged to the directory listing, and is already closed.
        nix::unistd::close(descriptor).ok();
    }
    Ok(())
}

fn run_init(scratch: &Path) -> io::Result<i32> {
    prctl::set_pdeathsig(Signal::SIGKILL)?;
    let job_file = scratch.join(JOB_FILE);
    let job: Job = serde_json::from_slice(&fs::read(&job_file).context("read the job")?)?;
    fs::remove_file(job_file)?;
    if !job.is_interactive {
        // Detaches from the daemon's terminal.
        setsid().context("start a session")?;
    }
    privileges::forbid_cgroup_namespaces().context("limit nested namespaces")?;
    mounts::enter_new_root(scratch, &job)?;
    let relays = network::listen(&job.ports)?;
    privileges::drop_all().context("drop privileges")?;

    let (program, arguments) = job.command.split_first().ok_or(io::ErrorKind::InvalidInput)?;
    let mut command = Command::new(program);
    command.args(arguments).current_dir(&job.folder).env_clear().envs(job.variables);
    let child = command.spawn().context(format_args!("start {}", program.display()))?;
    for relay in relays {
        relay.start();
    }
    wait_for(child.id())
}

/// Reaps orphaned processes, as process 1 must, until the program itself has exited.
fn wait_for(program: u32) -> io::Result<i32> {
    loop {
        let (process, code) = match wait() {
            Ok(WaitStatus::Exited(process, code)) => (process, code),
            Ok(WaitStatus::Signaled(process, signal, _)) => {
                (process, SIGNAL_EXIT_BASE + signal as i32)
            }
            Ok(_) | Err(Errno::EINTR) => continue,
            Err(error) => return Err(error).context("wait for the program"),
        };
        if process.as_raw().cast_unsigned() == program {
            return Ok(code);
        }
    }
}
