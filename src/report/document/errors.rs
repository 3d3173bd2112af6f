//! The JSON of one apiserver's errors.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::model::{Dependency, ErrorReason, Topic};
use crate::summary::{self, Duration, ErrorGroup, Seen};

#[derive(Serialize)]
pub struct Errors<'a> {
    dependencies: BTreeMap<Dependency, Vec<Group<'a>>>,
    storage: Vec<Group<'a>>,
    credentials: Vec<Group<'a>>,
    connections: Vec<Group<'a>>,
    denials: Vec<Group<'a>>,
    unexplained: Vec<Group<'a>>,
    harmless: Vec<Group<'a>>,
}

/// What is not known is left out.
#[derive(Serialize)]
struct Group<'a> {
    #[serde(skip_serializing_if = "str::is_empty")]
    name: &'a str,
    #[serde(skip_serializing_if = "str::is_empty")]
    address: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<ErrorReason>,
    #[serde(flatten)]
    seen: Seen,
    #[serde(skip_serializing_if = "Option::is_none")]
    longest_seconds: Option<Duration>,
    #[serde(skip_serializing_if = "str::is_empty")]
    example: &'a str,
}

impl<'a> From<&'a ErrorGroup> for Group<'a> {
    fn from(group: &'a ErrorGroup) -> Self {
        Self {
            name: &group.name,
            address: &group.address,
            reason: (group.reason != ErrorReason::Other).then_some(group.reason),
            seen: group.seen,
            longest_seconds: (group.longest.0 > 0).then_some(group.longest),
            example: &group.example,
        }
    }
}

impl<'a> From<&'a summary::Errors> for Errors<'a> {
    fn from(errors: &'a summary::Errors) -> Self {
        let groups = |topic| -> Vec<_> { errors.of(topic).iter().map(Group::from).collect() };
        let mut dependencies = BTreeMap::new();
        for &dependency in Dependency::ALL {
            dependencies.insert(dependency, groups(Topic::Dependency(dependency)));
        }
        dependencies.retain(|_, groups| !groups.is_empty());
        Self {
            dependencies,
            storage: groups(Topic::Storage),
            credentials: groups(Topic::Credential),
            connections: groups(Topic::Connection),
            denials: errors.denials().into_iter().map(Group::from).collect(),
            unexplained: groups(Topic::Unexplained),
            harmless: groups(Topic::Harmless),
        }
    }
}
