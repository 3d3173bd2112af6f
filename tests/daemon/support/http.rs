//! A blocking HTTP client that hides nothing.

use std::io::{self, Read, Write};
use std::net::{Ipv4Addr, TcpStream};

use super::DEADLINE;

pub struct Response {
    pub status: u16,
    head: String,
    pub body: Vec<u8>,
}

impl Response {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.head
            .lines()
            .find_map(|line| line.strip_prefix(name)?.strip_prefix(": "))
    }

    pub fn text(&self) -> &str {
        str::from_utf8(&self.body).unwrap()
    }
}

pub fn connect(port: u16) -> TcpStream {
    let stream = TcpStream::connect((Ipv4Addr::LOCALHOST, port)).unwrap();
    stream.set_read_timeout(Some(DEADLINE)).unwrap();
    stream
}

/// `request` is a method and a path. HTTP/1.0 has no chunks to undo.
pub fn send(stream: &mut impl Write, request: &str, headers: &[&str]) -> io::Result<()> {
    let headers: String = headers.iter().flat_map(|header| [header, "\r\n"]).collect();
    stream.write_all(format!("{request} HTTP/1.0\r\n{headers}\r\n").as_bytes())
}

pub fn exchange(
    mut stream: impl Read + Write,
    request: &str,
    headers: &[&str],
) -> io::Result<Response> {
    send(&mut stream, request, headers)?;
    let mut bytes = Vec::new();
    stream.read_to_end(&mut bytes)?;
    let end = memchr::memmem::find(&bytes, b"\r\n\r\n").ok_or(io::ErrorKind::InvalidData)?;
    let head = String::from_utf8_lossy(&bytes[..end]).into_owned();
    Ok(Response {
        status: head[9..12].parse().unwrap(),
        head,
        body: bytes.split_off(end + 4),
    })
}
