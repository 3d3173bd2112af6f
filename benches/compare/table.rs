//! The Markdown table, printed a row at a time.

use anyhow::Result;

#[derive(Default)]
pub struct Row {
    /// Added to the name of the measurement, if that has several rows.
    pub part: &'static str,
    pub figure: String,
    pub against: String,
    pub ratio: Option<f64>,
    pub goal: Option<Goal>,
}

pub struct Goal {
    pub text: String,
    pub is_met: bool,
}

impl Row {
    pub fn new(part: &'static str, figure: String) -> Self {
        Self {
            part,
            figure,
            ..Self::default()
        }
    }

    pub fn against(self, against: String, ratio: f64) -> Self {
        Self {
            against,
            ratio: Some(ratio),
            ..self
        }
    }

    pub fn goal(self, text: impl Into<String>, is_met: bool) -> Self {
        Self {
            goal: Some(Goal {
                text: text.into(),
                is_met,
            }),
            ..self
        }
    }

    pub fn at_least(self, goal: f64) -> Self {
        let is_met = self.ratio.is_some_and(|ratio| ratio >= goal);
        self.goal(format!("≥ {goal}×"), is_met)
    }

    pub fn at_most(self, goal: f64) -> Self {
        let is_met = self.ratio.is_some_and(|ratio| ratio <= goal);
        self.goal(format!("≤ {goal}×"), is_met)
    }
}

pub struct ResultTable {
    filters: Vec<String>,
    pub measurements: usize,
    pub failures: usize,
}

impl ResultTable {
    pub fn start(filters: Vec<String>) -> Self {
        println!(
            "| Measure | Exporter | Against | Ratio | Goal | Result |\n|---|---|---|--:|---|---|"
        );
        Self {
            filters,
            measurements: 0,
            failures: 0,
        }
    }

    /// Takes the measurement unless the filters leave it out. One that fails does not stop the
    /// others.
    pub fn add(&mut self, name: &str, measure: impl FnOnce() -> Result<Vec<Row>>) {
        let matches =
            |filter: &String| name.contains(filter) || filter.starts_with(&format!("{name}/"));
        if !self.filters.is_empty() && !self.filters.iter().any(matches) {
            return;
        }
        self.measurements += 1;
        match measure() {
            Ok(rows) => {
                for row in rows {
                    print_row(name, row);
                }
            }
            Err(error) => {
                self.failures += 1;
                println!("| {name} | | | | | **failed** |");
                eprintln!("{name}: {error:#}");
            }
        }
    }
}

fn print_row(name: &str, row: Row) {
    let Row {
        part,
        figure,
        against,
        ratio,
        goal,
    } = row;
    let slash = if part.is_empty() { "" } else { "/" };
    let ratio = match ratio {
        Some(ratio) if ratio < 2.0 => format!("{ratio:.2}×"),
        Some(ratio) => format!("{ratio:.1}×"),
        None => String::new(),
    };
    let result = match &goal {
        Some(goal) if goal.is_met => "met",
        Some(_) => "**missed**",
        None => "",
    };
    let goal = goal.map(|goal| goal.text).unwrap_or_default();
    println!("| {name}{slash}{part} | {figure} | {against} | {ratio} | {goal} | {result} |");
}
