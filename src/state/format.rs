//! A state file: one JSON document with a format number, and one section on each line.
//!
//! ```text
//! {"version":2,"sections":[
//! {"name":"cursor","checksum":"…","data":{…}},
//! {"name":"totals","checksum":"…","data":[…]}
//! ]}
//! ```
//!
//! Each line is parsed and checked by itself, so damage to one section costs no other.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::checksum::{checksum, verify};
use super::format1;
use crate::checkpoint::Checkpoint;

/// Only a change that renames or removes something in `checkpoint` needs the next number.
pub const VERSION: u64 = 2;

/// The parts of a [`Checkpoint`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Section {
    Cursor,
    Totals,
    Knowledge,
    Pending,
}

impl Section {
    pub const ALL: [Self; 4] = [Self::Cursor, Self::Totals, Self::Knowledge, Self::Pending];

    pub fn name(self) -> &'static str {
        match self {
            Self::Cursor => "cursor",
            Self::Totals => "totals",
            Self::Knowledge => "knowledge",
            Self::Pending => "pending",
        }
    }
}

/// What a file gave. A damaged section has its default in the checkpoint.
#[derive(Debug, Default)]
pub struct Decoded {
    pub checkpoint: Checkpoint,
    pub damaged: Vec<(Section, String)>,
}

impl Decoded {
    pub fn wholly_damaged(why: &str) -> Self {
        Self {
            checkpoint: Checkpoint::default(),
            damaged: Section::ALL.map(|section| (section, why.into())).into(),
        }
    }

    pub fn lacks(&self, section: Section) -> bool {
        self.damaged.iter().any(|(damaged, _)| *damaged == section)
    }
}

/// The file has this format number, which is above [`VERSION`].
#[derive(Debug)]
pub struct Newer(pub u64);

#[derive(Deserialize)]
struct Versioned {
    version: u64,
}

#[derive(Deserialize)]
struct StoredSection<'a> {
    name: &'a str,
    checksum: &'a str,
    #[serde(borrow)]
    data: &'a RawValue,
}

/// It is written into one buffer, as copies of the totals would set the daemon's peak of memory.
pub fn encode(checkpoint: &Checkpoint) -> String {
    let mut file = format!("{{\"version\":{VERSION},\"sections\":[\n").into_bytes();
    add_section(&mut file, Section::Cursor, &checkpoint.cursor);
    file.extend(b",\n");
    add_section(&mut file, Section::Totals, &checkpoint.totals);
    file.extend(b",\n");
    add_section(&mut file, Section::Knowledge, &checkpoint.knowledge);
    file.extend(b",\n");
    add_section(&mut file, Section::Pending, &checkpoint.pending);
    file.extend(b"\n]}\n");
    String::from_utf8(file).expect("JSON is text")
}

fn add_section(file: &mut Vec<u8>, section: Section, data: &impl Serialize) {
    let start = file.len();
    serde_json::to_writer(&mut *file, data).expect("every stored type has a JSON form");
    let name = section.name();
    let checksum = checksum(&file[start..]);
    let opening = format!(r#"{{"name":"{name}","checksum":"{checksum}","data":"#);
    file.splice(start..start, opening.into_bytes());
    file.push(b'}');
}

pub fn decode(bytes: &[u8]) -> Result<Decoded, Newer> {
    match serde_json::from_slice(bytes) {
        Ok(Versioned { version }) if version > VERSION => Err(Newer(version)),
        Ok(Versioned { version: 1 }) => Ok(match format1::migrate(bytes) {
            Ok(checkpoint) => Decoded {
                checkpoint,
                damaged: Vec::new(),
            },
            Err(error) => Decoded::wholly_damaged(&error.to_string()),
        }),
        // A file that is no longer JSON as a whole may still hold whole sections.
        _ => Ok(decode_sections(bytes)),
    }
}

fn decode_sections(bytes: &[u8]) -> Decoded {
    let mut stored: Vec<StoredSection<'_>> = Vec::new();
    for line in bytes.split(|&byte| byte == b'\n') {
        let line = line.strip_suffix(b",").unwrap_or(line);
        stored.extend(serde_json::from_slice(line).ok());
    }
    let mut damaged = Vec::new();
    let checkpoint = Checkpoint {
        cursor: decode_section(Section::Cursor, &stored, &mut damaged),
        totals: decode_section(Section::Totals, &stored, &mut damaged),
        knowledge: decode_section(Section::Knowledge, &stored, &mut damaged),
        pending: decode_section(Section::Pending, &stored, &mut damaged),
    };
    Decoded {
        checkpoint,
        damaged,
    }
}

fn decode_section<T: DeserializeOwned + Default>(
    section: Section,
    stored: &[StoredSection<'_>],
    damaged: &mut Vec<(Section, String)>,
) -> T {
    let found = stored.iter().find(|stored| stored.name == section.name());
    let result = match found {
        Some(stored) => verify(stored.data, stored.checksum),
        None => Err(anyhow::anyhow!("it is missing or cut short")),
    };
    result.unwrap_or_else(|error| {
        damaged.push((section, error.to_string()));
        T::default()
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::checkpoint::{Knowledge, Totals};

    fn example() -> Checkpoint {
        let mut checkpoint = Checkpoint::default();
        checkpoint.cursor.name = "api".into();
        checkpoint.totals.push(Totals::default());
        checkpoint.knowledge.push(Knowledge::default());
        checkpoint.pending.decoding.is_within_value = true;
        checkpoint
    }

    fn damaged(text: &str) -> Vec<Section> {
        let decoded = decode(text.as_bytes()).unwrap();
        decoded
            .damaged
            .iter()
            .map(|(section, _)| *section)
            .collect()
    }

    #[test]
    fn a_file_is_json_that_an_older_exporter_can_read_the_version_of() {
        let text = encode(&example());
        assert_eq!(serde_json::from_str::<Versioned>(&text).unwrap().version, 2);
        assert_eq!(decode(text.as_bytes()).unwrap().checkpoint, example());
    }

    #[test]
    fn damage_to_one_section_costs_no_other() {
        for (index, section) in Section::ALL.into_iter().enumerate() {
            for damage in ["\"data\": 1,\"was\":", "\0\0\0"] {
                let mut lines: Vec<String> = encode(&example()).lines().map(Into::into).collect();
                lines[index + 1] = lines[index + 1].replacen("\"data\":", damage, 1);
                assert_eq!(damaged(&lines.join("\n")), [section]);
            }
        }
    }

    #[test]
    fn a_file_that_is_cut_short_keeps_its_first_sections() {
        let text = encode(&example());
        let cut = &text[..text.find("knowledge").unwrap() + 20];
        assert_eq!(damaged(cut), [Section::Knowledge, Section::Pending]);
        assert_eq!(
            decode(cut.as_bytes()).unwrap().checkpoint.cursor.name,
            "api"
        );
    }
}
