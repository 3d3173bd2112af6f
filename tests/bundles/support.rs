//! Makes bundles, and asks the real binary about them.

use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

#[allow(dead_code)]
#[path = "../logs/support.rs"]
pub mod lines;

pub struct Folder(TempDir);

/// What a bundle gives, less what describes the reading of it.
#[derive(Debug, PartialEq)]
pub struct Answer {
    metrics: Vec<String>,
    spans: Vec<String>,
    report: Value,
}

impl Folder {
    pub fn with<P: AsRef<Path>, T: AsRef<[u8]>>(files: impl IntoIterator<Item = (P, T)>) -> Self {
        let folder = Self(TempDir::new().unwrap());
        for (name, text) in files {
            let path = folder.path(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        folder
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(name)
    }

    /// Standard output and standard error of a command that must succeed.
    pub fn run(&self, arguments: &str) -> (String, String) {
        let mut command = Command::new(env!("CARGO_BIN_EXE_apiserver-log-exporter"));
        let output = command
            .args(arguments.split(' '))
            .current_dir(&self.0)
            .env_clear()
            .output()
            .unwrap();
        let messages = String::from_utf8(output.stderr).unwrap();
        assert!(output.status.success(), "{arguments}: {messages}");
        (String::from_utf8(output.stdout).unwrap(), messages)
    }

    pub fn report(&self, arguments: &str) -> Value {
        serde_json::from_str(&self.run(&format!("report --json {arguments}")).0).unwrap()
    }

    /// Each apiserver's name, with its starts and its failed webhook calls.
    pub fn servers(&self, arguments: &str) -> Vec<(String, u64, u64)> {
        let report = self.report(arguments);
        let describe = |server: &Value| {
            let webhooks = server["webhooks"]["failed_closed"].as_array().unwrap();
            let failures = webhooks
                .iter()
                .map(|webhook| webhook["count"].as_u64().unwrap());
            let name = server["name"].as_str().unwrap().to_owned();
            (
                name,
                server["starts"]["count"].as_u64().unwrap(),
                failures.sum(),
            )
        };
        report["apiservers"]
            .as_array()
            .unwrap()
            .iter()
            .map(describe)
            .collect()
    }

    pub fn answer(&self, path: &str) -> Answer {
        let (output, _) = self.run(&format!(
            "replay {path} --year 2027 --metrics metrics.txt --spans -"
        ));
        let mut spans = Vec::new();
        for request in output.lines() {
            let request: Value = serde_json::from_str(request).unwrap();
            for resource in request["resourceSpans"].as_array().unwrap() {
                let of_scope = resource["scopeSpans"][0]["spans"].as_array().unwrap();
                spans.extend(of_scope.iter().map(Value::to_string));
            }
        }
        let metrics = fs::read_to_string(self.path("metrics.txt")).unwrap();
        let mut report = self.report(&format!("{path} --year 2027"));
        // An envelope can show a zone that the bare log leaves to be assumed.
        report["cannot_show"]
            .as_array_mut()
            .unwrap()
            .retain(|spot| spot["kind"] != "reading");
        Answer {
            metrics: metrics
                .lines()
                .filter(|line| line.contains("{apiserver="))
                .map(Into::into)
                .collect(),
            spans,
            report,
        }
    }
}

impl Answer {
    /// Says which line differs, as the whole answers are long.
    #[track_caller]
    pub fn assert_same(&self, clean: &Self, what: &str) {
        assert!(
            clean.spans.len() > 50,
            "{what}: the clean log gives too little"
        );
        let pairs = self
            .metrics
            .iter()
            .zip(&clean.metrics)
            .chain(self.spans.iter().zip(&clean.spans));
        for (own, clean) in pairs {
            assert_eq!(own, clean, "{what}");
        }
        assert!(
            self == clean,
            "{what}: {:#} is not {:#}",
            self.report["flaws"],
            clean.report["flaws"]
        );
    }
}

/// The text of a log of the golden tests.
pub fn golden_log(path: &str) -> String {
    let path = Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("tests/golden")
        .join(path);
    let mut text = String::new();
    flate2::read::GzDecoder::new(fs::File::open(path).unwrap())
        .read_to_string(&mut text)
        .unwrap();
    text
}

pub fn failure(millis: i64) -> String {
    lines::failure(millis, "closed", "a.example.com", &lines::post("EOF"))
}

pub fn prefixed(prefix: &str, text: &str) -> String {
    text.lines()
        .map(|line| format!("{prefix}{line}\n"))
        .collect()
}

pub fn audit_event(id: u32, time: &str) -> String {
    let event = serde_json::json!({
        "kind": "Event", "auditID": format!("00000000-0000-4000-8000-{id:012}"), "stage": "ResponseComplete",
        "requestURI": "/api/v1/pods", "verb": "list", "responseStatus": {"code": 200},
        "requestReceivedTimestamp": time, "stageTimestamp": time,
    });
    format!("{event}\n")
}
