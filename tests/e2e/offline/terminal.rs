//! Runs a command in a pseudo-terminal, to test its interactive prompts.

use std::fs::File;
use std::io::{Read, Write};
use std::process::{Child, Command};
use std::sync::{Arc, Mutex};

use nix::fcntl::{FcntlArg, FdFlag, fcntl};
use nix::pty::{OpenptyResult, Winsize, openpty};

use crate::desk::eventually;

pub struct Terminal {
    child: Child,
    keyboard: File,
    unread: Arc<Mutex<Vec<u8>>>,
}

impl Terminal {
    pub fn run(mut command: Command) -> Self {
        let size = Winsize { ws_row: 50, ws_col: 200, ws_xpixel: 0, ws_ypixel: 0 };
        let OpenptyResult { master, slave } = openpty(&size, None).unwrap();
        for end in [&master, &slave] {
            fcntl(end, FcntlArg::F_SETFD(FdFlag::FD_CLOEXEC)).unwrap();
        }
        command.stdin(slave.try_clone().unwrap()).stdout(slave.try_clone().unwrap()).stderr(slave);
        let child = command.env("NO_COLOR", "1").spawn().unwrap();
        let (keyboard, unread) = (File::from(master), Arc::new(Mutex::new(Vec::new())));
        let (mut screen, shown) = (keyboard.try_clone().unwrap(), unread.clone());
        std::thread::spawn(move || {
            let mut bytes = [0; 4096];
            while let Ok(count @ 1..) = screen.read(&mut bytes) {
                print!("{}", String::from_utf8_lossy(&bytes[..count]));
                shown.lock().unwrap().extend(&bytes[..count]);
            }
        });
        Self { child, keyboard, unread }
    }

    /// Waits for this text to appear after the previous match.
    #[track_caller]
    pub fn sees(&mut self, words: &str) -> &mut Self {
        eventually(&format!("the terminal shows {words:?}"), || {
            let mut unread = self.unread.lock().unwrap();
            let at = unread.windows(words.len()).position(|part| part == words.as_bytes())?;
            unread.drain(..at + words.len());
            Some(())
        });
        self
    }

    #[track_caller]
    pub fn answers(&mut self, question: &str, answer: &str) -> &mut Self {
        writeln!(self.sees(question).keyboard, "{answer}").unwrap();
        self
    }

    #[track_caller]
    pub fn assert_success(&mut self) {
        assert!(eventually("the command exits", || self.child.try_wait().unwrap()).success());
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        self.child.kill().ok();
        self.child.wait().ok();
    }
}
