//! The headers with which tools put the logs of many containers into one file.

use crate::decode::envelope::Envelope;
use crate::decode::unwrap::Unwrapper;
use crate::model::{Origin, Record};

pub fn open(line: &str, _: &Envelope<'_>, unwrapper: &mut Unwrapper<'_>) -> bool {
    let Some(origin) = cluster_info_dump(line).or_else(|| minikube(line)) else {
        return false;
    };
    // What the section before left open does not go on in this one.
    unwrapper.flush_pieces();
    unwrapper.memory.is_within_value = false;
    unwrapper.memory.awaited_error = None;
    unwrapper.out.record(&origin, Record::Section);
    true
}

/// `==== START logs for container NAME of pod NAMESPACE/POD ====`. It may follow the closing brace
/// of a list of objects on the same line. What follows an `END` is no log until the next `START`.
fn cluster_info_dump(line: &str) -> Option<Origin<'_>> {
    let header = line
        .trim_ascii()
        .strip_suffix(" ====")?
        .trim_start_matches('}');
    if header.starts_with("==== END logs for ") {
        return Some(Origin {
            pod: "-",
            program: "-",
            ..Origin::UNNAMED
        });
    }
    let subject = header.strip_prefix("==== START logs for ")?;
    // Up to 1.6 the header names only the pod.
    let (program, path) = match subject.strip_prefix("container ") {
        Some(rest) => rest.split_once(" of pod ")?,
        None => ("", subject),
    };
    let (namespace, pod) = path.split_once('/')?;
    Some(Origin {
        namespace,
        pod,
        program,
        ..Origin::UNNAMED
    })
}

/// `==> NAME [CONTAINER ID] <==`, perhaps after a bullet. `head` and `tail` put the same marks around
/// a file's path.
fn minikube(line: &str) -> Option<Origin<'_>> {
    let header = line.trim_ascii().strip_suffix(" <==")?;
    let subject = header.trim_start_matches(['*', ' ']).strip_prefix("==> ")?;
    let name = subject.split(" [").next()?;
    let mut origin = Origin::UNNAMED;
    let parts: Vec<&str> = name.rsplit('/').collect();
    origin.program = parts[0];
    match parts[..] {
        // The kubelet numbers its files, in `NAMESPACE_POD_UID/CONTAINER`.
        [file, container, ..] if file.starts_with(|first: char| first.is_ascii_digit()) => {
            origin.program = container;
            let mut words = parts.get(2).unwrap_or(&"").split('_');
            if let (Some(namespace), Some(pod)) = (words.next(), words.next()) {
                origin.namespace = namespace;
                origin.pod = pod;
            }
        }
        // Any other file is a log of its own. Its rotations have the same name up to `.log`.
        _ => {
            if let Some((log, _)) = name.rsplit_once(".log") {
                origin.host = log.trim_start_matches("/var/log/");
            }
        }
    }
    Some(origin)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_dump_names_the_container_and_its_pod() {
        let line = "}==== START logs for container dns of pod kube-system/dns-1 ====";
        let origin = cluster_info_dump(line).unwrap();
        assert_eq!(
            [origin.namespace, origin.pod, origin.program],
            ["kube-system", "dns-1", "dns"]
        );
    }

    #[test]
    fn minikube_and_tail_name_the_program() {
        for (line, program) in [
            ("* ==> kube-apiserver [60b7d9b32638] <==", "kube-apiserver"),
            ("==> Last Start <==", "Last Start"),
            ("==> /var/log/pods/a_b_c/etcd/0.log <==", "etcd"),
            ("==> logs/kube-proxy.log <==", "kube-proxy.log"),
        ] {
            assert_eq!(minikube(line).unwrap().program, program);
        }
        assert!(minikube("said ==> this <==").is_none());
    }
}
