//! The sandbox's network: loopback, with a relay from each of the proxy's ports to its socket.

use std::net::{Ipv4Addr, Ipv6Addr, Shutdown, TcpListener, TcpStream};
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::{io, thread};

use nix::libc;
use nix::sys::socket::{self, AddressFamily, MsgFlags, SockFlag, SockProtocol, SockType};

use super::Context;
use super::mounts::SOCKETS_FOLDER;

pub(super) struct Relay {
    listener: TcpListener,
    port: u16,
}

pub(super) fn listen(ports: &[u16]) -> io::Result<Vec<Relay>> {
    bring_up_loopback().context("bring up the loopback interface")?;
    let mut relays = Vec::new();
    for &port in ports {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port));
        relays.push(Relay { listener: listener.context(format_args!("listen on {port}"))?, port });
        // `localhost` may mean either address, and a machine may have no IPv6.
        if let Ok(listener) = TcpListener::bind((Ipv6Addr::LOCALHOST, port)) {
            relays.push(Relay { listener, port });
        }
    }
    Ok(relays)
}

impl Relay {
    pub fn start(self) {
        thread::spawn(move || {
            for client in self.listener.incoming().flatten() {
                // If no thread can start, the client sees its connection close.
                thread::Builder::new().spawn(move || relay(&client, self.port)).ok();
            }
        });
    }
}

fn relay(client: &TcpStream, port: u16) -> io::Result<()> {
    client.set_nodelay(true)?;
    let daemon = UnixStream::connect(Path::new(SOCKETS_FOLDER).join(port.to_string()))?;
    thread::scope(|scope| {
        thread::Builder::new().spawn_scoped(scope, || {
            io::copy(&mut &*client, &mut &daemon).ok();
            daemon.shutdown(Shutdown::Write)
        })?;
        io::copy(&mut &daemon, &mut &*client).ok();
        client.shutdown(Shutdown::Write)
    })
}

/// Sends the netlink message of `ip link set lo up`.
fn bring_up_loopback() -> io::Result<()> {
    const MESSAGE_BYTES: u32 = 32;
    const LOOPBACK_INDEX: u32 = 1;
    let flags = (libc::NLM_F_REQUEST | libc::NLM_F_ACK) as u16;
    let up = (libc::IFF_UP as u32).to_ne_bytes();
    let message = [
        // nlmsghdr: length, type, flags, sequence number and sender.
        &MESSAGE_BYTES.to_ne_bytes()[..],
        &libc::RTM_NEWLINK.to_ne_bytes(),
        &flags.to_ne_bytes(),
        &[0; 8],
        // ifinfomsg: family and device type, index, new flags, and which flags change.
        &[0; 4],
        &LOOPBACK_INDEX.to_ne_bytes(),
        &up,
        &up,
    ]
    .concat();
    let netlink = socket::socket(
        AddressFamily::Netlink,
        SockType::Raw,
        SockFlag::SOCK_CLOEXEC,
        SockProtocol::NetlinkRoute,
    )?;
    socket::send(netlink.as_raw_fd(), &message, MsgFlags::empty())?;

    // The response is a header of 16 bytes, and then a negated error number or zero.
    let mut response = [0; 20];
    socket::recv(netlink.as_raw_fd(), &mut response, MsgFlags::empty())?;
    match i32::from_ne_bytes([response[16], response[17], response[18], response[19]]) {
        0 => Ok(()),
        error => Err(io::Error::from_raw_os_error(-error)),
    }
}
