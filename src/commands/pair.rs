use nightdesk_mobile_schema::{NewPairing, Pairing, Role, Settings};
use qrcode::QrCode;
use qrcode::render::unicode::Dense1x2;

use crate::daemon::Daemon;
use crate::failure::Result;
use crate::terminal::{Output, View, cell, relative};

/// Sign in a phone or a browser, with a QR code or a short code
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  nightdesk pair
  nightdesk pair --monitor")]
pub struct Command {
    /// The device may only look and get pushes
    #[arg(long)]
    monitor: bool,
}

impl Command {
    pub fn run(self, out: Output) -> Result {
        let daemon = Daemon::find()?;
        let request = NewPairing { role: self.monitor.then_some(Role::Monitor) };
        let pairing: Pairing = daemon.post(&[&"pairings"], &request)?;
        if let Some(url) = &pairing.url {
            return out.show(&pairing, |view, pairing| draw_for_a_phone(view, pairing, url));
        }
        let port = own_port(&daemon)?;
        out.show(&pairing, |view, pairing| draw_without_address(view, pairing, &port))
    }
}

/// The port on the daemon's host, which is not that of a tunnel or a proxy to it.
fn own_port(daemon: &Daemon) -> Result<String> {
    let address = if daemon.is_local() {
        daemon.address()
    } else {
        let Settings { settings, .. } = daemon.get(&[&"settings"])?;
        settings["listen"].as_str().unwrap_or_default().into()
    };
    Ok(address
        .rsplit_once(':')
        .map(|(_, port)| port)
        .filter(|port| *port != "0")
        .unwrap_or("PORT")
        .into())
}

fn draw_for_a_phone(view: &mut View, pairing: &Pairing, url: &str) {
    if let Ok(code) = QrCode::new(url) {
        view.picture(&code.render::<Dense1x2>().build());
    }
    view.facts([
        ("Link", cell(url)),
        ("Code", cell(&pairing.code)),
        ("Expires", cell(relative(pairing.expires))),
    ]);
    view.gap();
    view.hint("It works once. On an iPhone, add the app to the Home Screen first, and type the code there.");
    if url.starts_with("http://") {
        view.warning(
            "`public_url` is not HTTPS, so a phone can neither install the app nor get Web Push",
        );
    }
}

fn draw_without_address(view: &mut View, pairing: &Pairing, port: &str) {
    view.line("A phone needs an HTTPS address for this daemon, and `public_url` gives none.");
    view.heading("With Tailscale on the daemon's host and the phone");
    view.line(format!("  tailscale serve --bg {port}"));
    view.line("  nightdesk settings set public_url https://MACHINE.TAILNET.ts.net");
    view.heading("Or with a domain and a reverse proxy");
    view.line(format!("  caddy reverse-proxy --from desk.example.com --to :{port}"));
    view.line("  nightdesk settings set public_url https://desk.example.com");
    view.gap();
    view.line("Then run `nightdesk pair` again.");
    view.hint(format!(
        "For a browser on this machine, the code is {}. It works once, and expires {}.",
        pairing.code,
        relative(pairing.expires)
    ));
}
