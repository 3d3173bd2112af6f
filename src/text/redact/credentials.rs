//! Finds passwords, tokens and keys, by the name before them or by their own shape.

use std::borrow::Cow;

use regex::bytes::Captures;

use super::pattern::Pattern;

pub const REDACTED: &str = "[redacted]";

/// No word that an error is written in is longer.
const LONGEST_WORD: usize = 20;
/// In random base64, three in five characters are of another class than the one before. In a name
/// in camel case, fewer than one in three are.
const RANDOM_CHANGES_PERCENT: usize = 40;
/// Random base64 has about 40% of each case.
const RANDOM_CASE_PERCENT: usize = 15;

struct Rule {
    pattern: Pattern,
    /// A quick test of the text, which spares most texts the search.
    may_match: fn(&str) -> bool,
    replacement: &'static str,
    is_secret: fn(&Captures<'_>) -> bool,
}

impl Rule {
    const fn always(pattern: &'static str) -> Self {
        Self::when(|_| true, pattern)
    }

    const fn when(is_secret: fn(&Captures<'_>) -> bool, pattern: &'static str) -> Self {
        Self {
            pattern: Pattern::new(pattern),
            may_match: |_| true,
            replacement: REDACTED,
            is_secret,
        }
    }

    const fn only_if(mut self, may_match: fn(&str) -> bool) -> Self {
        self.may_match = may_match;
        self
    }
}

static RULES: [Rule; 11] = [
    // The user and password of a URL come first, as a password may hold a question mark. Digits and
    // a path of several parts after the colon are a port.
    Rule::always(
        r#"://(?<secret>[^\s:/@"\[]*:(?:\d*[^\s"\d/][^\s"]*|\d+(?:/[^\s"/@]*)?)|[^\s:/@"\[]+)@"#,
    )
    .only_if(|text| text.contains('@')),
    // Go takes the start of a password that holds a slash for a port, and quotes it.
    Rule::always(r#"invalid port \\*":(?<secret>[^"\\]+)"#),
    // A URL that is itself encoded, as a parameter of another is.
    Rule::always(r#"%3[Aa]%2[Ff]%2[Ff](?<secret>[^\s"\[]+)%40"#).only_if(|text| text.contains('%')),
    // A user and password in a data source name.
    Rule::always(r#"(?<secret>[\w.-]+:[^\s"/][^\s"]*)@(?:tcp\(|unix\(|[\w.-]+:\d{2,5}\b)"#)
        .only_if(|text| text.contains('@')),
    // A query string, less the punctuation that follows its URL.
    Rule {
        pattern: Pattern::new(r#"(?<secret>(?:\?|%3[Ff])[^\s"]*[^\s":,\\)\]])"#),
        may_match: |_| true,
        replacement: "",
        is_secret: |_| true,
    },
    Rule::always(concat!(
        r#"(?i)authorization\\*"?[:=] ?[\["\\]*"#,
        r#"(?<secret>(?:bearer|basic|digest|negotiate|token) [^\s"\\\]]+)"#,
    )),
    Rule::when(
        is_named_secret,
        concat!(
            r"(?i)(?<name>pass(?:word|wd|phrase)|_pass|pwd|secret|token|bearer|basic|credentials?",
            r"|(?:api|access|private|secret|encryption)[-_ ]?key|key-data|signature",
            r"|authorization|continue|rawquery)",
            r#"(?<separator>\\*["']? ?[:=] ?| is | )"#,
            r#"(?<secret>\\+"[^"]*"?|"(?:[^"\\]|\\.)*"?|'[^']*'?|[^\s"',;\\]+)"#,
        ),
    ),
    // JSON in base64, as JWTs and `continue` tokens are, and tokens that name their issuer.
    Rule::always(concat!(
        r"(?<secret>eyJ[\w+/=-]{8,}(?:\.[\w=-]+)*|K10[0-9a-f]{16,}::\S+|A[KS]IA[0-9A-Z]{16}",
        r"|\b(?:sha256~|k8s-aws-v1\.|gh[opsu]_|glpat-|hv[sb]\.|ya29\.|xox[bp]-)[\w.-]{12,}",
        r"|\b(?:kubeconfig|token)-[\w-]+:[a-z0-9]{40,})",
    )),
    // A bootstrap token. Without a digit it is a DNS name.
    Rule::when(
        |found| found["secret"].iter().any(u8::is_ascii_digit),
        r"\b(?<secret>[a-z0-9]{6}\.[a-z0-9]{16})\b",
    )
    .only_if(has_run::<16>),
    Rule::when(
        |found| looks_random(&found["secret"]),
        r"(?<secret>[\w+/-]{20,}={0,2})",
    ),
    // A long run of letters and digits, unless it is a part of a path, a host name or a digest.
    Rule::when(
        |found| is_one_case_key(&found["secret"]),
        r#"(?:^|[\s"'=(\[])(?<secret>[0-9A-Za-z]{32,})(?:$|[^\w.-]|\.(?:$|\s))"#,
    )
    .only_if(has_run::<32>),
];

pub fn without_credentials(text: &str) -> Cow<'_, str> {
    let mut kept = Cow::Borrowed(text);
    for rule in &RULES {
        if !(rule.may_match)(&kept) {
            continue;
        }
        let replaced = rule
            .pattern
            .replace(&kept, rule.replacement, rule.is_secret);
        if let Cow::Owned(changed) = replaced {
            kept = Cow::Owned(changed);
        }
    }
    kept
}

/// Whether the text has so many letters and digits in a row.
fn has_run<const LENGTH: usize>(text: &str) -> bool {
    let mut rest = text.as_bytes();
    while let Some(window) = rest.first_chunk::<LENGTH>() {
        match window
            .iter()
            .rposition(|byte| !byte.is_ascii_alphanumeric())
        {
            Some(gap) => rest = &rest[gap + 1..],
            None => return true,
        }
    }
    false
}

/// Tells `token=abc` and `token "abc"` from `verify token: failed` and `secret "name" not found`.
fn is_named_secret(found: &Captures<'_>) -> bool {
    let name = found["name"].to_ascii_lowercase();
    let separator = &found["separator"];
    let value = &found["secret"];
    if value.starts_with(REDACTED.as_bytes()) {
        return false;
    }
    if name == b"secret" && (separator == b" " || is_namespaced_name(value)) {
        return false;
    }
    match separator {
        b": " if name.starts_with(b"pass") => true,
        b" " if name == b"bearer" => !value.starts_with(b"token") && !value.starts_with(b"auth"),
        b" " | b" is " | b": " => !is_word(value),
        _ => true,
    }
}

/// A word of a sentence, or the name of the Go package that an error comes from.
fn is_word(value: &[u8]) -> bool {
    let is_word_byte = |byte: &u8| byte.is_ascii_lowercase() || b"/-.:()[]".contains(byte);
    let capital = usize::from(value[0].is_ascii_uppercase());
    let is_plain = value.len() <= LONGEST_WORD && value[capital..].iter().all(is_word_byte);
    is_plain || value == b"x509:"
}

/// `namespace/name`, as klog refers to an object.
fn is_namespaced_name(value: &[u8]) -> bool {
    let is_name_byte =
        |byte: &u8| byte.is_ascii_lowercase() || byte.is_ascii_digit() || b"/-.\"\\".contains(byte);
    value.contains(&b'/') && value.iter().all(is_name_byte)
}

fn looks_random(run: &[u8]) -> bool {
    let class = |byte: u8| (byte.is_ascii_uppercase(), byte.is_ascii_digit());
    let percent = |count: usize| 100 * count / run.len();
    let upper = run.iter().filter(|byte| byte.is_ascii_uppercase());
    let lower = run.iter().filter(|byte| byte.is_ascii_lowercase());
    let changes = run
        .windows(2)
        .filter(|pair| class(pair[0]) != class(pair[1]));
    percent(upper.count()) >= RANDOM_CASE_PERCENT
        && percent(lower.count()) >= RANDOM_CASE_PERCENT
        && percent(changes.count()) >= RANDOM_CHANGES_PERCENT
}

/// Hexadecimal and base36 have both letters and digits. A certificate's serial number has no letter.
fn is_one_case_key(run: &[u8]) -> bool {
    let has_upper = run.iter().any(u8::is_ascii_uppercase);
    let has_lower = run.iter().any(u8::is_ascii_lowercase);
    has_upper != has_lower && run.iter().any(u8::is_ascii_digit)
}
