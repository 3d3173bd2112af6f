//! The annotations in which an audit event says that its API is deprecated.

use std::borrow::Cow;
use std::sync::LazyLock;

use memchr::memmem::Finder;

use crate::text::split_quoted;

const DEPRECATED: &str = "deprecated";
const REMOVED_RELEASE: &str = "removed-release";
/// What comes before either name. Some stores escape the slash.
const PREFIXES: [&str; 2] = ["k8s.io/", r"k8s.io\/"];

#[derive(Clone, Default)]
pub struct Deprecation<'a> {
    is_deprecated: bool,
    removed_release: Cow<'a, str>,
}

impl<'a> Deprecation<'a> {
    /// Whether a column holds one of the annotations. Its name may have a path before theirs.
    pub fn is_column(name: &str) -> bool {
        is_column_of(name, DEPRECATED) || is_column_of(name, REMOVED_RELEASE)
    }

    pub fn add_column(&mut self, name: &str, value: Cow<'a, str>) {
        if is_column_of(name, DEPRECATED) {
            self.is_deprecated = value.eq_ignore_ascii_case("true");
        } else {
            self.removed_release = value;
        }
    }

    /// Looks through a JSON object of annotations, without parsing it.
    pub fn add_annotations(&mut self, annotations: &'a str) {
        // Few events have the word, and this is the quickest way to tell.
        static WORD: LazyLock<Finder<'_>> = LazyLock::new(|| Finder::new(DEPRECATED));
        if WORD.find(annotations.as_bytes()).is_some()
            && find(annotations, DEPRECATED) == Some("true")
        {
            self.is_deprecated = true;
            self.removed_release = find(annotations, REMOVED_RELEASE)
                .unwrap_or_default()
                .into();
        }
    }

    /// `None` unless the API is deprecated, and empty if no release removes it.
    pub fn into_removed_release(self) -> Option<Cow<'a, str>> {
        self.is_deprecated.then_some(self.removed_release)
    }
}

fn is_column_of(column: &str, name: &str) -> bool {
    let before = column.trim_end_matches('"').strip_suffix(name);
    before.and_then(without_prefix).is_some()
}

fn without_prefix(before_name: &str) -> Option<&str> {
    let mut prefixes = PREFIXES.iter();
    prefixes.find_map(|prefix| before_name.strip_suffix(prefix))
}

/// The value of the annotation `k8s.io/NAME`. Inside a string every quote is escaped, so only a key
/// can be followed by a bare quote and a colon.
fn find<'a>(annotations: &'a str, name: &str) -> Option<&'a str> {
    annotations.match_indices(name).find_map(|(start, _)| {
        without_prefix(&annotations[..start])?.strip_suffix('"')?;
        let after_key = annotations[start + name.len()..].strip_prefix('"')?;
        let value = after_key.trim_ascii_start().strip_prefix(':')?;
        let (text, _) = split_quoted(value.trim_ascii_start().strip_prefix('"')?);
        Some(text)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_apiservers_own_annotations_count() {
        for (annotations, expected) in [
            (
                r#"{"k8s.io/deprecated":"true","k8s.io/removed-release":"1.32"}"#,
                Some("1.32"),
            ),
            (
                r#"{"a": "deprecated", "k8s.io\/deprecated" : "true"}"#,
                Some(""),
            ),
            (r#"{"k8s.io/deprecated":"false"}"#, None),
            (r#"{"policy.k8s.io/deprecated":"true"}"#, None),
            (r#"{"reason":"role \"k8s.io/deprecated\":\"true\""}"#, None),
        ] {
            let mut deprecation = Deprecation::default();
            deprecation.add_annotations(annotations);
            let release = deprecation.into_removed_release();
            assert_eq!(release.as_deref(), expected, "{annotations}");
        }
    }

    #[test]
    fn columns_may_come_in_any_order() {
        let mut deprecation = Deprecation::default();
        for (name, value) in [
            (r#"labels."k8s.io/removed-release""#, "1.25"),
            ("annotations.k8s.io/deprecated", "true"),
        ] {
            assert!(Deprecation::is_column(name));
            deprecation.add_column(name, value.into());
        }
        assert_eq!(deprecation.into_removed_release().unwrap(), "1.25");
        assert!(!Deprecation::is_column("deprecated"));
    }
}
