//! Decides whether a stream is an apiserver's: by its program's name, and else by its lines.

use crate::checkpoint::Evidence;
use crate::model::{Identity, Origin};
use crate::parse::Author;
use crate::text::programs::Program;

/// A stream is another program's if more than one record in this many is known to be.
const RECORDS_PER_FOREIGN: u64 = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    Foreign,
    /// Nothing shows whose it is. It is taken for an apiserver's where the user has pointed at it.
    Possible,
    Apiserver,
}

/// The program that an origin names, if it names any.
pub fn named_program(origin: &Origin<'_>) -> Option<Program> {
    let of_pod = Program::of(origin.pod);
    match (origin.program, origin.pod) {
        // GKE and some operators call it that, and so do servers of aggregated APIs.
        ("" | "apiserver", "") => None,
        ("apiserver", pod) if pod.starts_with("apiserver") => None,
        ("" | "apiserver", _) => Some(of_pod),
        // A log store's word for the stream, such as `audit`, says less than the pod's name.
        (program, _) if of_pod == Program::Apiserver && program.contains("audit") => Some(of_pod),
        (program, "") => Some(Program::of(program)),
        (container, _) => Some(Program::of_container(container)),
    }
}

/// The program that a log's path names, if it names any.
pub fn program_of_path(identity: &Identity) -> Option<Program> {
    named_program(&Origin {
        pod: identity.pod.as_ref().map_or("", |pod| &pod.name),
        program: &identity.program,
        ..Origin::UNNAMED
    })
}

/// Cilium and Calico may run an etcd of their own beside the control plane's.
pub fn is_store_of_add_on(pod: &str) -> bool {
    pod.starts_with("cilium-") || pod.starts_with("calico-") || pod.starts_with("clustermesh-")
}

pub fn add_evidence(evidence: &mut Evidence, author: Author) {
    match author {
        Author::Apiserver => evidence.apiserver += 1,
        Author::AnyApiserver => evidence.any_apiserver += 1,
        Author::ApiLibrary => evidence.api_library += 1,
        Author::Other => evidence.other += 1,
        Author::StartingKubelet => {
            evidence.other += 1;
            evidence.kubelet_starts += 1;
        }
        Author::Unknown => evidence.unknown += 1,
    }
}

pub fn verdict(program: Option<Program>, evidence: &Evidence) -> Verdict {
    if program == Some(Program::Apiserver) || evidence.apiserver > 0 {
        return Verdict::Apiserver;
    }
    if evidence.any_apiserver > 0 {
        // Under a name of its own, it is more likely the server of an aggregated API.
        return match program {
            Some(Program::Unfamiliar) => Verdict::Possible,
            _ => Verdict::Apiserver,
        };
    }
    let is_library_seen = evidence.api_library > 0;
    let is_mostly_other =
        evidence.other * RECORDS_PER_FOREIGN > evidence.unknown + evidence.api_library;
    match program {
        // The same program runs on nodes that have no apiserver.
        Some(Program::AllInOne) if is_library_seen => Verdict::Apiserver,
        // Where there is an apiserver, it starts before the kubelet.
        Some(Program::AllInOne) if evidence.kubelet_starts > 0 => Verdict::Foreign,
        Some(Program::AllInOne) => Verdict::Possible,
        None if is_library_seen && evidence.other == 0 => Verdict::Apiserver,
        None if !is_mostly_other => Verdict::Possible,
        Some(Program::Unfamiliar) if is_library_seen && !is_mostly_other => Verdict::Possible,
        _ => Verdict::Foreign,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn verdict_after(program: Option<Program>, authors: &[Author]) -> Verdict {
        let mut evidence = Evidence::default();
        for &author in authors {
            add_evidence(&mut evidence, author);
        }
        verdict(program, &evidence)
    }

    #[test]
    fn a_name_decides_and_else_the_lines_do() {
        use Author::*;
        let unfamiliar = Some(Program::Unfamiliar);
        for (program, authors, wanted) in [
            (Some(Program::Apiserver), &[][..], Verdict::Apiserver),
            (None, &[Unknown], Verdict::Possible),
            (None, &[Unknown, ApiLibrary], Verdict::Apiserver),
            (None, &[Unknown, ApiLibrary, Other], Verdict::Foreign),
            (None, &[Other, Other, Apiserver], Verdict::Apiserver),
            (unfamiliar, &[Unknown], Verdict::Foreign),
            (unfamiliar, &[ApiLibrary], Verdict::Possible),
            (unfamiliar, &[Apiserver], Verdict::Apiserver),
            (unfamiliar, &[AnyApiserver], Verdict::Possible),
            (None, &[Other, Other, AnyApiserver], Verdict::Apiserver),
            (Some(Program::AllInOne), &[Other], Verdict::Possible),
            (
                Some(Program::AllInOne),
                &[StartingKubelet],
                Verdict::Foreign,
            ),
        ] {
            assert_eq!(
                verdict_after(program, authors),
                wanted,
                "{program:?} {authors:?}"
            );
        }
    }

    #[test]
    fn a_container_says_more_than_its_pod() {
        let program = |pod, program| {
            named_program(&Origin {
                pod,
                program,
                ..Origin::UNNAMED
            })
        };
        assert_eq!(program("kube-apiserver-m0", "setup"), Some(Program::Other));
        assert_eq!(program("kube-apiserver-m0", ""), Some(Program::Apiserver));
        assert_eq!(program("", "dashboard"), Some(Program::Unfamiliar));
        assert_eq!(program("", ""), None);
    }
}
