//! Listening addresses as Prometheus' exporters take them.

use std::fmt;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener, ToSocketAddrs};
use std::str::FromStr;

use anyhow::{Context, Result};

/// `HOST:PORT`, or `:PORT` for every interface.
#[derive(Clone, Debug)]
pub struct ListenAddress {
    text: String,
    /// The first that can be bound is used.
    choices: Vec<SocketAddr>,
}

impl FromStr for ListenAddress {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let choices = match text.strip_prefix(':').and_then(|port| port.parse().ok()) {
            Some(port) => vec![
                (Ipv6Addr::UNSPECIFIED, port).into(),
                (Ipv4Addr::UNSPECIFIED, port).into(),
            ],
            None => text
                .to_socket_addrs()
                .map_err(|_| "expected HOST:PORT, or :PORT for every interface")?
                .collect(),
        };
        Ok(Self {
            text: text.into(),
            choices,
        })
    }
}

impl fmt::Display for ListenAddress {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.text)
    }
}

impl ListenAddress {
    pub fn bind(&self, flag: &str) -> Result<TcpListener> {
        // Of `localhost`'s addresses only one is tried, or a busy port would go unnoticed.
        let is_wildcard = self
            .choices
            .iter()
            .all(|choice| choice.ip().is_unspecified());
        let preferred = self
            .choices
            .iter()
            .find(|choice| choice.is_ipv4() && !is_wildcard);
        let bound = TcpListener::bind(preferred.map_or(&self.choices[..], std::slice::from_ref));
        let listener = bound.with_context(|| {
            format!("cannot listen on {self}; free the port or choose another with {flag}")
        })?;
        listener.set_nonblocking(true)?;
        Ok(listener)
    }
}
