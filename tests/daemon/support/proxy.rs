//! A mock HTTP proxy, which passes every connection on to one mock collector.

use std::io::{self, BufRead, BufReader, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::Arc;
use std::thread;

use parking_lot::Mutex;

use super::Collector;

pub struct Proxy {
    pub address: SocketAddr,
    heads: Arc<Mutex<Vec<String>>>,
}

impl Proxy {
    pub fn new(collector: &Collector) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let proxy = Self {
            address: listener.local_addr().unwrap(),
            heads: Arc::default(),
        };
        let heads = proxy.heads.clone();
        let target = collector.address;
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let heads = heads.clone();
                thread::spawn(move || pass_on(client, target, &heads));
            }
        });
        proxy
    }

    /// The head of the first request of each connection, in lower case.
    pub fn heads(&self) -> Vec<String> {
        self.heads.lock().clone()
    }
}

fn pass_on(
    mut client: TcpStream,
    target: SocketAddr,
    heads: &Mutex<Vec<String>>,
) -> io::Result<u64> {
    let mut from_client = BufReader::new(client.try_clone()?);
    let mut head = String::new();
    while !head.ends_with("\r\n\r\n") {
        if from_client.read_line(&mut head)? == 0 {
            return Ok(0);
        }
    }
    heads.lock().push(head.to_lowercase());

    let mut collector = TcpStream::connect(target)?;
    if head.starts_with("CONNECT") {
        client.write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
        // The client speaks first, which keeps the collector's greeting apart from this answer.
        from_client.fill_buf()?;
    } else {
        collector.write_all(head.as_bytes())?;
    }
    let mut from_collector = collector.try_clone()?;
    thread::spawn(move || io::copy(&mut from_collector, &mut client));
    io::copy(&mut from_client, &mut collector)
}
