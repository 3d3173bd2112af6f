//! The words for each reason for which a process ends.

use crate::model::ExitReason;

/// A clause, as in "The apiserver failed to start: …".
pub fn meaning(reason: ExitReason) -> &'static str {
    match reason {
        ExitReason::Stopped => "it was told to stop",
        ExitReason::Killed => "it was killed, or its last lines are lost",
        ExitReason::OutOfMemory => "it ran out of memory",
        ExitReason::Panic => "it panicked",
        ExitReason::InvalidConfiguration => "it refused a flag or its configuration",
        ExitReason::UnreadableFile => "it could not open a file",
        ExitReason::InvalidCertificate => "it could not use a certificate or key",
        ExitReason::CannotListen => "it could not listen on its port",
        ExitReason::EtcdUnreachable => "it could not reach etcd",
        ExitReason::EtcdTls => "its TLS handshake with etcd failed",
        ExitReason::PostStartHook => "a post-start hook failed",
        ExitReason::LeaseLost => "a controller in its process lost its lease",
        ExitReason::OtherProgram => "another program in its process failed",
        ExitReason::Other => "it met an error",
    }
}

/// What to look at next. It follows the word "Check:".
pub fn advice(reason: ExitReason) -> &'static str {
    match reason {
        ExitReason::Stopped => {
            "unless it was planned, who stopped it: the kubelet's log for a failed probe, a changed \
             manifest or SandboxChanged, or systemd's for the unit."
        }
        ExitReason::Killed => {
            "the pod's last state for OOMKilled, journalctl -k for the OOM killer or a reboot, and \
             the kubelet's log for a failed probe."
        }
        ExitReason::OutOfMemory => "its memory limit, and which clients list large collections.",
        ExitReason::Panic => "the stack after that line, and its top frames in the bug tracker.",
        ExitReason::InvalidConfiguration => {
            "that flag in its manifest or unit, and the file that it names. After an upgrade, the \
             release notes list removed flags and feature gates."
        }
        ExitReason::UnreadableFile => {
            "that the file exists, may be read, and is mounted into the container."
        }
        ExitReason::InvalidCertificate => {
            "that the file is whole PEM, and that the key belongs to the certificate."
        }
        ExitReason::CannotListen => {
            "what holds the port, with ss -ltnp, and that --bind-address is this host's."
        }
        ExitReason::EtcdUnreachable => {
            "whether etcd runs and has a leader, in its own log, and --etcd-servers."
        }
        ExitReason::EtcdTls => {
            "the dates and issuers of etcd's certificate and of --etcd-certfile (kubeadm certs \
             check-expiration), --etcd-cafile, and the clock."
        }
        ExitReason::PostStartHook => {
            "what kept the server's own first requests from succeeding: a slow etcd, a webhook \
             that fails closed, or too little CPU."
        }
        ExitReason::LeaseLost => {
            "why its lease updates were slow or failed in the 10 s before: mostly the datastore's \
             disk, or too little CPU."
        }
        ExitReason::OtherProgram => "the program that the line names, and its lines before that.",
        ExitReason::Other => "the lines before that one.",
    }
}
