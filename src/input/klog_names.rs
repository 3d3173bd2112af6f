//! The names of the files that klog writes with `--log-dir`.
//!
//! It starts a file `PROGRAM.HOST.USER.log.SEVERITY.TIME.PID` at each start and size limit, and
//! links `PROGRAM.SEVERITY` to the newest. The host has no dots, but the user may. A record goes to
//! the file of its severity and to those of all lower ones.

/// Lowest first.
const SEVERITIES: [&str; 4] = ["INFO", "WARNING", "ERROR", "FATAL"];

/// The name of a link, or of a file less its time and process ID.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct KlogName<'a> {
    pub program: &'a str,
    /// A link has none.
    pub host: Option<&'a str>,
    /// An index into [`SEVERITIES`].
    severity: usize,
}

impl<'a> KlogName<'a> {
    pub fn of(base: &'a str) -> Option<Self> {
        let (start, severity) = base.rsplit_once('.')?;
        let severity = SEVERITIES.iter().position(|known| *known == severity)?;
        let words: Vec<_> = start.split('.').collect();
        let (program, host) = match words[..] {
            [program] => (program, None),
            [program, host, .., "log"] => (program, Some(host)),
            _ => return None,
        };
        Some(Self {
            program,
            host,
            severity,
        })
    }

    /// Whether the files of the other name, in the same folder, hold every record of this one.
    pub fn is_copy_of(&self, other: &Self) -> bool {
        let is_same_host = self.host == other.host || self.host.is_none() || other.host.is_none();
        if self.program != other.program || !is_same_host {
            return false;
        }
        let is_its_link = self.host.is_none() && other.host.is_some();
        self.severity > other.severity || (self.severity == other.severity && is_its_link)
    }
}

/// A file's name less its time and process ID, and that time.
pub fn split_time(name: &str) -> Option<(&str, &str)> {
    let (rest, _pid) = name.rsplit_once('.')?;
    let (base, time) = rest.rsplit_once('.')?;
    let is_file = KlogName::of(base)?.host.is_some();
    is_file.then_some((base, time))
}
