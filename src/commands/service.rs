use nightdesk_engine::{Config, Home};
use nightdesk_rules::Invalid;
use serde::Serialize;
use serde_json::{Value, json};

use crate::daemon::url_in_environment;
use crate::failure::{Failure, Result};
use crate::service::{Definition, Kind, Service, State};
use crate::terminal::{Output, View, cell, maybe};

/// Have systemd or launchd keep the daemon running
#[derive(clap::Args)]
#[command(after_help = "\
It is your own service on this host, with this shell's PATH and NIGHTDESK_HOME, and needs no sudo.

Examples:
  nightdesk service install
  nightdesk service install --env HTTPS_PROXY --env RUST_LOG
  nightdesk service install --print")]
pub struct Command {
    #[command(subcommand)]
    verb: Option<Verb>,
    /// The service manager [default: launchd on macOS, and systemd elsewhere]
    #[arg(long, global = true)]
    manager: Option<Kind>,
}

#[derive(clap::Subcommand)]
enum Verb {
    /// Say whether it is installed and running (the default)
    Status,
    /// Start the daemon now and at each login; run it again, with the same options, after an upgrade or for a new PATH
    Install {
        /// Copy this variable of the shell into the service's file too
        #[arg(long = "env", value_name = "NAME", value_parser = variable_name)]
        copied: Vec<String>,
        /// Only print the file
        #[arg(long)]
        print: bool,
    },
    /// Stop it and remove its file; the home stays
    Uninstall,
}

#[derive(Serialize)]
struct Printed {
    file: String,
    text: String,
}

#[derive(Serialize)]
pub(super) struct Installed {
    #[serde(flatten)]
    state: State,
    /// Variables that a `*_env` setting names, and that were not copied.
    missing_variables: Vec<String>,
}

impl Command {
    pub fn run(self, out: Output) -> Result {
        if url_in_environment()?.is_some() {
            let message = "NIGHTDESK_URL names another daemon, and a service is this host's";
            return Err(Invalid::new(message, "run this on that host, or unset it").into());
        }
        let (kind, home) = (self.manager.unwrap_or_default(), Home::locate()?);
        let service = Service::new(kind, home.clone())?;
        match self.verb.unwrap_or(Verb::Status) {
            Verb::Status => out.show(&service.state()?, draw_status),
            Verb::Install { copied, print: true } => {
                let text = service.render(&Definition::of_this_shell(&home, &copied)?)?;
                let printed = Printed { file: service.file().display().to_string(), text };
                out.show(&printed, |view, printed| view.line(printed.text.trim_end()))
            }
            Verb::Install { copied, print: false } => {
                out.show(&install(kind, &home, &copied)?, draw_installed)
            }
            Verb::Uninstall if service.uninstall()? => {
                out.done("Stopped the service and removed its file. The home is untouched.")
            }
            Verb::Uninstall => out.done("No service is installed."),
        }
    }
}

pub(super) fn install(kind: Kind, home: &Home, copied: &[String]) -> Result<Installed> {
    // A daemon would not start on broken settings, and a manager would try it for ever.
    let config = home.config().exists().then(|| Config::read(&home.config())).transpose();
    let config = config.map_err(|error| Failure::Engine(error.into()))?;
    let mut missing_variables = token_variables(&json!(config));
    missing_variables.retain(|name| !copied.contains(name));
    let definition = Definition::of_this_shell(home, copied)?;
    let state = Service::new(kind, home.clone())?.install(&definition)?;
    Ok(Installed { state, missing_variables })
}

fn token_variables(settings: &Value) -> Vec<String> {
    let keys = settings.as_object().into_iter().flatten().filter(|(key, _)| *key != "env");
    keys.flat_map(|(key, value)| match value {
        Value::String(name) if key.ends_with("_env") => vec![name.clone()],
        _ => token_variables(value),
    })
    .collect()
}

fn variable_name(text: &str) -> Result<String, &'static str> {
    let is_name = text.starts_with(|c: char| !c.is_ascii_digit())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    is_name.then(|| text.into()).ok_or("give only a variable's name, like `HTTPS_PROXY`")
}

fn draw_facts(view: &mut View, state: &State) {
    view.facts([
        ("File", cell(&state.file)),
        ("Process", maybe(state.pid)),
        ("Address", maybe(state.url.as_ref())),
        ("Log", cell(&state.log_command)),
    ]);
}

fn draw_status(view: &mut View, state: &State) {
    if !state.installed {
        view.line("No service is installed. `nightdesk service install` installs it.");
    } else if state.pid.is_some() {
        view.line("The service is running.");
        draw_facts(view, state);
    } else {
        view.line("The service is installed, and not running.");
        draw_facts(view, state);
        view.hint("`nightdesk service install`, with the same `--env` options, starts it again.");
    }
    if state.installed && !state.for_this_home {
        view.warning("it is for another home than the one that this command uses");
    }
    if let Some(url) = state.url.as_ref().filter(|_| state.pid.is_none()) {
        view.line(format!("A daemon that is not the service answers at {url}."));
    }
}

pub(super) fn draw_installed(view: &mut View, Installed { state, missing_variables }: &Installed) {
    view.line("The service is running, and starts whenever you log in.");
    draw_facts(view, state);
    view.gap();
    if state.manager == Kind::Systemd {
        view.hint(
            "systemd stops it when you log out. `loginctl enable-linger` keeps it running, \
             and starts it at boot.",
        );
    }
    view.hint("It has this shell's PATH. `nightdesk service install --env NAME` copies more.");
    for name in missing_variables {
        view.warning(format!("the settings take a token from {name}: add `--env {name}`"));
    }
}
