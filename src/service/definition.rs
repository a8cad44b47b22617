//! What the service runs, and with which variables.

use std::collections::BTreeMap;
use std::ffi::OsStr;

use nightdesk_config::Home;
use nightdesk_rules::InvalidValue;

use crate::program::{search_path, stable_path};

/// The values for a service file. None contains a control character, so none can add a line to it.
pub struct Definition {
    pub(super) program: String,
    pub(super) log: String,
    pub(super) variables: BTreeMap<String, String>,
}

impl Definition {
    /// Runs this executable on `home`, with the current `PATH` and the variables named in `copied`.
    pub fn from_environment(home: &Home, copied: &[String]) -> Result<Self, InvalidValue> {
        let mut variables = BTreeMap::new();
        for name in copied {
            let value = std::env::var_os(name).ok_or_else(|| {
                InvalidValue::new(format!("the variable {name} is not set"), "export it first")
            })?;
            variables.insert(name.clone(), single_line_text(name, value)?);
        }
        let path = std::env::join_paths(search_path()).ok().filter(|path| !path.is_empty());
        let path = path.ok_or_else(|| {
            InvalidValue::new(
                "PATH contains no absolute folder",
                "run this in a shell that finds git and your agent",
            )
        })?;
        variables.insert("PATH".into(), single_line_text("PATH", path)?);
        variables
            .insert("NIGHTDESK_HOME".into(), single_line_text("the home's path", home.folder())?);
        Ok(Self {
            program: single_line_text("this program's path", stable_path()?)?,
            log: single_line_text("the log's path", super::log_path(home))?,
            variables,
        })
    }
}

fn single_line_text(what: &str, value: impl AsRef<OsStr>) -> Result<String, InvalidValue> {
    let text = value.as_ref().to_str().filter(|text| !text.contains(char::is_control));
    text.map(String::from).ok_or_else(|| {
        let message = format!("{what} has a control character or is not UTF-8");
        InvalidValue::new(message, "change it, since a service file cannot contain such text")
    })
}
