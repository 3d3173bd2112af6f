//! Runs the real binary in a temporary folder.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdin, Command, Stdio};

use rustix::process::{Pid, Signal, kill_process};
use tempfile::{NamedTempFile, TempDir};

use super::http::{self, Response};
use super::page::Page;
use super::{Collector, Counts, becomes, disk, eventually};

pub const POD_GLOB: &str = "pods/*/kube-apiserver/*.log";

/// A folder for logs and state, and how exporters are started in it.
pub struct Node {
    folder: TempDir,
    /// A command that goes on to run its arguments.
    wrapper: Vec<String>,
    variables: Vec<(String, String)>,
}

impl Node {
    pub fn new() -> Self {
        Self {
            folder: TempDir::new().unwrap(),
            wrapper: Vec::new(),
            variables: Vec::new(),
        }
    }

    pub fn sending_to(collector: &Collector) -> Self {
        Self::new()
            .with("OTEL_EXPORTER_OTLP_ENDPOINT", &collector.url)
            .with("OTEL_EXPORTER_OTLP_PROTOCOL", collector.protocol)
    }

    pub fn with(mut self, variable: &str, value: &str) -> Self {
        self.variables.push((variable.into(), value.into()));
        self
    }

    /// Root is bound by file modes once it has no capabilities.
    pub fn bound_by_modes(mut self) -> Self {
        if rustix::process::geteuid().is_root() {
            self.wrapper = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"]
                .map(String::from)
                .into();
        }
        self
    }

    /// Runs `script` first, in user and mount namespaces that only the exporter lives in.
    pub fn in_namespaces(mut self, script: &str) -> Self {
        let probe = Command::new("unshare").args(["-Urm", "true"]).output();
        assert!(
            probe.is_ok_and(|output| output.status.success()),
            "this test needs `unshare -Urm`: allow user namespaces, or leave it out with --skip"
        );
        self.wrapper = [
            "unshare",
            "-Urm",
            "sh",
            "-c",
            &format!("{script} && exec \"$@\""),
            "sh",
        ]
        .map(String::from)
        .into();
        self
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// The live file of the pod `api`, which [`POD_GLOB`] matches.
    pub fn pod_log(&self, uid: u32, restarts: u32) -> PathBuf {
        self.path(&format!(
            "pods/kube-system_api_{uid}/kube-apiserver/{restarts}.log"
        ))
    }

    /// The one state file whose name has this ending.
    pub fn state_file(&self, ending: &str) -> Option<PathBuf> {
        disk::list(&self.path("state"))
            .into_iter()
            .find(|path| path.to_string_lossy().ends_with(ending))
    }

    /// `arguments` are split at spaces, and paths in them are relative to the folder.
    pub fn spawn(&self, arguments: &str) -> Exporter {
        let binary = [env!("CARGO_BIN_EXE_apiserver-log-exporter")];
        let mut words = self
            .wrapper
            .iter()
            .map(String::as_str)
            .chain(binary)
            .chain(arguments.split_whitespace());
        let [output, messages] = [(); 2].map(|()| NamedTempFile::new().unwrap());
        let child = Command::new(words.next().unwrap())
            .args(words)
            .current_dir(&self.folder)
            .env_clear()
            .envs(std::env::var_os("PATH").map(|path| ("PATH", path)))
            .envs([("TZ", "UTC"), ("STATE_DIRECTORY", "state")])
            .envs(self.variables.iter().cloned())
            .stdin(Stdio::piped())
            .stdout(output.reopen().unwrap())
            .stderr(messages.reopen().unwrap())
            .spawn()
            .unwrap();
        Exporter {
            child,
            port: 0,
            output,
            messages,
        }
    }

    /// `run`, on a free port. It may not be ready yet.
    pub fn listen(&self, arguments: &str) -> Exporter {
        let mut exporter = self.spawn(&format!("run --web.listen-address 127.0.0.1:0 {arguments}"));
        eventually("the exporter listens", || {
            assert_eq!(
                exporter.child.try_wait().unwrap(),
                None,
                "the exporter has exited"
            );
            let messages = exporter.messages();
            let address = messages
                .split_once("metrics are at ")
                .and_then(|(_, rest)| rest.split_once("/metrics"));
            exporter.port = address.map_or(0, |(url, _)| {
                url.rsplit(':').next().unwrap().parse().unwrap()
            });
            exporter.port > 0
        });
        exporter
    }

    pub fn run(&self, arguments: &str) -> Exporter {
        let exporter = self.listen(arguments);
        becomes(200, "/-/ready", || exporter.get("/-/ready").status);
        exporter
    }

    /// The command must exit with `code`, and say each of `words`.
    #[track_caller]
    pub fn assert_exit(&self, arguments: &str, code: i32, words: &[&str]) -> Exporter {
        let mut exporter = self.spawn(arguments);
        drop(exporter.input());
        assert_eq!(exporter.wait(), Some(code), "{arguments}");
        words.iter().for_each(|words| {
            assert!(
                exporter.messages().contains(words),
                "{arguments} did not say {words:?}"
            )
        });
        exporter
    }
}

/// Dropping it is `kill -9`.
pub struct Exporter {
    child: Child,
    pub port: u16,
    output: NamedTempFile,
    messages: NamedTempFile,
}

impl Exporter {
    pub fn input(&mut self) -> ChildStdin {
        self.child.stdin.take().unwrap()
    }

    pub fn output(&self) -> String {
        fs::read_to_string(&self.output).unwrap()
    }

    pub fn messages(&self) -> String {
        std::io::read_to_string(File::open(&self.messages).unwrap()).unwrap()
    }

    #[track_caller]
    pub fn says(&self, words: &str) {
        eventually(&format!("the exporter says {words:?}"), || {
            self.messages().contains(words)
        });
    }

    pub fn times_said(&self, words: &str) -> usize {
        self.messages().matches(words).count()
    }

    pub fn request(&self, request: &str, headers: &[&str]) -> Response {
        http::exchange(http::connect(self.port), request, headers).unwrap()
    }

    pub fn get(&self, path: &str) -> Response {
        self.request(&format!("GET {path}"), &[])
    }

    /// A scrape waits two seconds for the reader. One that took as long may have given up, and is made again.
    #[track_caller]
    pub fn scrape(&self) -> Page {
        let mut response = None;
        eventually("a scrape that the reader keeps up with", || {
            let began = std::time::Instant::now();
            response = Some(self.get("/metrics"));
            began.elapsed().as_secs() < 2
        });
        let response = response.unwrap();
        assert_eq!(response.status, 200);
        Page::parse(response.text())
    }

    /// The very next scrape has these totals, and no flaw.
    #[track_caller]
    pub fn assert_exact(&self, counts: Counts) {
        let page = self.scrape();
        assert_eq!(page.counts(), counts);
        page.assert_flawless();
    }

    /// Waits for one of the exporter's own metrics.
    #[track_caller]
    pub fn reaches(&self, name: &str, value: usize) {
        becomes(value as u64, name, || {
            self.scrape().sum(&format!("exporter_{name}"))
        });
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    /// Runs `change` while the exporter cannot look.
    pub fn unseen(&self, change: impl FnOnce()) {
        self.signal(Signal::STOP);
        eventually("every thread has stopped", || {
            let is_stopped = |task: &PathBuf| {
                fs::read_to_string(task.join("stat")).map_or(true, |stat| stat.contains(") T "))
            };
            disk::list(&self.proc("task")).iter().all(is_stopped)
        });
        change();
        self.signal(Signal::CONT);
    }

    /// Returns the exit code.
    #[track_caller]
    pub fn wait(&mut self) -> Option<i32> {
        eventually("the exporter exits", || {
            self.child.try_wait().unwrap().is_some()
        });
        self.child.wait().unwrap().code()
    }

    #[track_caller]
    pub fn terminate(&mut self) {
        self.signal(Signal::TERM);
        assert_eq!(self.wait(), Some(0));
    }

    pub fn proc(&self, name: &str) -> PathBuf {
        Path::new("/proc")
            .join(self.child.id().to_string())
            .join(name)
    }

    /// `VmRSS` for now, `VmHWM` for the peak.
    pub fn memory_kib(&self, field: &str) -> u64 {
        let status = fs::read_to_string(self.proc("status")).unwrap();
        let line = status.lines().find(|line| line.starts_with(field)).unwrap();
        line.split_whitespace().nth(1).unwrap().parse().unwrap()
    }

    pub fn open_files(&self) -> Vec<String> {
        let targets = disk::list(&self.proc("fd"))
            .into_iter()
            .filter_map(|link| fs::read_link(link).ok());
        targets.map(|target| target.display().to_string()).collect()
    }

    pub fn count_open(&self, words: &str) -> usize {
        self.open_files()
            .iter()
            .filter(|name| name.contains(words))
            .count()
    }
}

impl Drop for Exporter {
    fn drop(&mut self) {
        let _ = (self.child.kill(), self.child.wait());
        if std::thread::panicking() {
            eprintln!("the exporter said:\n{}", self.messages());
        }
    }
}
