//! Servers that record the first bytes of each connection, and respond `200 OK`.

use std::io::{Read, Write};
use std::net::{TcpListener, UdpSocket};
use std::os::unix::net::{SocketAddr, UnixListener};
use std::sync::{Arc, Mutex};

/// Its servers last until the tests end.
#[derive(Clone, Default)]
pub struct Recorder(Arc<Mutex<String>>);

impl Recorder {
    /// Listens on a free port of `address`, and returns the port.
    pub fn tcp(&self, address: &str) -> u16 {
        let (listener, recorder) = (TcpListener::bind((address, 0)).unwrap(), self.clone());
        let port = listener.local_addr().unwrap().port();
        std::thread::spawn(move || {
            listener.incoming().flatten().for_each(|stream| recorder.serve(stream))
        });
        port
    }

    pub fn udp(&self, address: &str) -> u16 {
        let (socket, recorder) = (UdpSocket::bind((address, 0)).unwrap(), self.clone());
        let port = socket.local_addr().unwrap().port();
        std::thread::spawn(move || {
            let mut packet = [0; 1024];
            while let Ok(length) = socket.recv(&mut packet) {
                recorder.note(&packet[..length]);
            }
        });
        port
    }

    pub fn unix(&self, address: &SocketAddr) {
        let (listener, recorder) = (UnixListener::bind_addr(address).unwrap(), self.clone());
        std::thread::spawn(move || {
            listener.incoming().flatten().for_each(|stream| recorder.serve(stream))
        });
    }

    pub fn received(&self) -> String {
        self.0.lock().unwrap().clone()
    }

    fn serve(&self, mut stream: impl Read + Write) {
        let mut request = [0; 8192];
        let length = stream.read(&mut request).unwrap_or(0);
        self.note(&request[..length]);
        let reply = "HTTP/1.1 200 OK\r\ncontent-length: 7\r\nconnection: close\r\n\r\nserved\n";
        stream.write_all(reply.as_bytes()).ok();
    }

    fn note(&self, bytes: &[u8]) {
        self.0.lock().unwrap().push_str(&String::from_utf8_lossy(bytes));
    }
}
