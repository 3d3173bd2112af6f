//! Finds the other end of a failed call in the words of Go's and gRPC's errors.

use crate::text::between;

/// What stands before an address. The earlier ones name it as it was configured.
const BEFORE_SERVER: [&str; 10] = [
    "{Addr: \"",
    "dial unix ",
    "https://",
    "http://",
    "lookup ",
    "->",
    "dial tcp ",
    "connect to {",
    "addr=\"",
    "uds name ",
];

pub fn of_server(text: &str) -> Option<&str> {
    BEFORE_SERVER.iter().find_map(|start| {
        let word = between(text, start, &[' ', '"', '\'', '\\', ',', ')'])?;
        let word = word
            .trim_start_matches("https://")
            .trim_start_matches("http://");
        let address = host_of(word.trim_start_matches("unix://").trim_end_matches(':'));
        let is_address = address.starts_with(|first: char| first != '…');
        is_address.then_some(address)
    })
}

/// The host and port of a URL's remainder, or the whole path of a socket.
fn host_of(word: &str) -> &str {
    if word.starts_with('/') || word.ends_with(".sock") {
        return word;
    }
    let authority = word.split('/').next().unwrap_or(word);
    authority.rsplit('@').next().unwrap_or(authority)
}

/// A client's port differs for each connection, so it is left out.
pub fn of_client(text: &str) -> Option<&str> {
    let word = between(text, "from client ", &[' ']).or_else(|| between(text, "from ", &[' ']))?;
    let (host, _port) = word.trim_end_matches(':').rsplit_once(':')?;
    Some(host)
}

/// The serial number, which is all that the line says of whose certificate it is.
pub fn of_certificate(text: &str) -> Option<&str> {
    between(text, "verifying certificate ", &[',', ' '])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_server_is_the_far_end() {
        for (text, address) in [
            (
                "read tcp 192.0.2.1:4->192.0.2.2:2379: read",
                "192.0.2.2:2379",
            ),
            ("dial tcp [2001:db8::1]:2379: i/o", "[2001:db8::1]:2379"),
            ("lookup etcd-0 on 192.0.2.9:53: read udp a->b", "etcd-0"),
            (r#"Get "https://[redacted]@a.io/b": dial tcp c"#, "a.io"),
            (r#"{Addr: "unix:///a/kine.sock:1", "#, "/a/kine.sock:1"),
            ("dial unix /run/kms.socket: connect", "/run/kms.socket"),
            ("connect to {192.0.2.2:2379 0 <nil>}", "192.0.2.2:2379"),
        ] {
            assert_eq!(of_server(text), Some(address));
        }
        assert_eq!(of_server("failed to connect to {…}. Err: EOF"), None);
    }
}
