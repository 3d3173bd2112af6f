//! Entries that a query's answer gives as JSON arrays.

use crate::decode::entry::{self, Entry};
use crate::decode::json::{self, Object};

/// The names in a list of columns, each a string or an object with a name.
pub fn column_names(columns: &str) -> Vec<String> {
    json::elements(columns).map(column_name).collect()
}

fn column_name(column: &str) -> String {
    let described = Object::parse(column).unwrap_or_default();
    let name = described
        .get("name")
        .or_else(|| described.get("ColumnName"));
    json::string(name.unwrap_or(column)).into_owned()
}

/// A row with one cell for each column, as Azure Monitor's API gives it.
pub fn under_columns<'a>(row: &'a str, columns: &[String]) -> Option<Entry<'a>> {
    if columns.is_empty() || !row.starts_with('[') {
        return None;
    }
    let cells: Vec<&str> = json::elements(row).collect();
    if cells.len() != columns.len() {
        return None;
    }
    let mut entry = Entry::default();
    for (name, cell) in columns.iter().zip(cells) {
        entry.add_json(name, cell);
    }
    Some(entry)
}

/// A row that needs no list of columns.
pub fn self_describing<'a>(cells: &[&'a str]) -> Option<Entry<'a>> {
    loki_pair(cells).or_else(|| insights_fields(cells))
}

/// Loki's `["NANOSECONDS", "LINE"]`, perhaps followed by an object of further labels.
fn loki_pair<'a>(cells: &[&'a str]) -> Option<Entry<'a>> {
    let [time, line, metadata @ ..] = cells else {
        return None;
    };
    entry::epoch(time.trim_matches('"'))?;
    let mut entry = Entry::default();
    entry.add_json("time", time);
    entry.add_json("message", line);
    if let [labels] = metadata {
        entry.add_json("labels", labels);
    }
    Some(entry)
}

/// The `[{"field": "@message", "value": "LINE"}, …]` of CloudWatch Logs Insights.
fn insights_fields<'a>(cells: &[&'a str]) -> Option<Entry<'a>> {
    let mut entry = Entry::default();
    for cell in cells {
        let field = Object::parse(cell)?;
        entry.add_json(&json::string(field.get("field")?), field.get("value")?);
    }
    Some(entry)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::decode::testing::{UP, decode};

    #[test]
    fn each_stream_of_loki_has_its_labels() {
        let stream = |pod| json!({"stream": {"pod": pod}, "values": [["1798879926635007000", UP]]});
        let answer = json!({"status": "success", "data": {"result": [stream("a"), stream("b")]}});
        assert_eq!(
            decode(answer.to_string()),
            ["a: info a.go up", "b: info a.go up"]
        );
    }

    #[test]
    fn the_rows_of_azure_follow_their_columns() {
        let columns = json!([{"name": "pod_s", "type": "string"}, {"name": "log_s"}]);
        let answer = json!({"tables": [{"columns": columns, "rows": [["a", UP], [null, UP]]}]});
        assert_eq!(
            decode(answer.to_string()),
            ["a: info a.go up", "info a.go up"]
        );
    }

    #[test]
    fn the_fields_of_insights_make_one_entry() {
        let row = [
            ("@log", "1:/aws/eks/c/cluster"),
            ("@message", UP),
            ("@logStream", "a"),
        ]
        .map(|(field, value)| json!({"field": field, "value": value}));
        assert_eq!(
            decode(json!({"results": [row]}).to_string()),
            ["a: info a.go up"]
        );
    }
}
