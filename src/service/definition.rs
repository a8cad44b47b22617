//! What the service runs, and with which variables.

use std::collections::BTreeMap;
use std::ffi::OsStr;

use nightdesk_engine::Home;
use nightdesk_rules::Invalid;

use crate::program::{lasting_path, search_path};

/// Its texts hold no control character, so each stays on its line of a file.
pub struct Definition {
    pub(super) program: String,
    pub(super) log: String,
    pub(super) variables: BTreeMap<String, String>,
}

impl Definition {
    /// This program on `home`, with this shell's `PATH` and its variables that `copied` names.
    pub fn of_this_shell(home: &Home, copied: &[String]) -> Result<Self, Invalid> {
        let mut variables = BTreeMap::new();
        for name in copied {
            let value = std::env::var_os(name).ok_or_else(|| {
                Invalid::new(format!("the variable {name} is not set"), "export it first")
            })?;
            variables.insert(name.clone(), writable(name, value)?);
        }
        let path = std::env::join_paths(search_path()).ok().filter(|path| !path.is_empty());
        let path = path.ok_or_else(|| {
            Invalid::new(
                "PATH names no folder",
                "run this in a shell that finds git and your agent",
            )
        })?;
        variables.insert("PATH".into(), writable("PATH", path)?);
        variables.insert("NIGHTDESK_HOME".into(), writable("the home's path", home.folder())?);
        Ok(Self {
            program: writable("this program's path", lasting_path()?)?,
            log: writable("the log's path", super::log_path(home))?,
            variables,
        })
    }
}

fn writable(what: &str, value: impl AsRef<OsStr>) -> Result<String, Invalid> {
    let text = value.as_ref().to_str().filter(|text| !text.contains(char::is_control));
    text.map(String::from).ok_or_else(|| {
        let message = format!("{what} has a control character or is not UTF-8");
        Invalid::new(message, "change it, since a service's file cannot hold that")
    })
}
