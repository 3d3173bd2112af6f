//! Makes the answer for one scope.

use std::io::{BufWriter, Write};

use anyhow::Result;
use jiff::tz::TimeZone;

use super::logs::{Logs, Order, Progress};
use super::query::Query;
use crate::report::Report;
use crate::report::page::{self, Setting};
use crate::time::Nanos;
use crate::web::response::Page;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Form {
    Html,
    Json,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Job {
    pub form: Form,
    pub query: Query,
}

pub struct Builder {
    pub logs: Box<dyn Logs>,
    /// The zone in which times are shown.
    pub zone: TimeZone,
    pub jaeger_url: Option<String>,
}

impl Builder {
    /// What holds whatever the scope.
    pub(super) fn setting(&self) -> Setting {
        Setting {
            is_served: true,
            is_live: self.logs.is_live(),
            jaeger_url: self.jaeger_url.clone(),
            ..Setting::default()
        }
    }

    pub(super) fn build(&mut self, job: &Job, progress: &Progress) -> Result<Page> {
        let query = &job.query;
        let survey = self.logs.survey(progress);
        let setting = Setting {
            scope: query.parameters.clone(),
            notices: survey.notices,
            ..self.setting()
        };
        let mut order = self.order(query, survey.end);
        let mut report = self.report(&order, progress)?;
        // The reading may have met the scope's incident, whose time was not known before.
        let informed = self.order(query, survey.end);
        if informed.window != order.window {
            order = informed;
            drop(report);
            report = self.report(&order, progress)?;
        }
        if query.is_for_saving {
            order.reservations = page::reservations(&report);
        }
        if !order.reservations.is_empty() {
            drop(report);
            report = self.report(&order, progress)?;
        }
        Ok(Page::new(|out| {
            let mut out = BufWriter::new(out);
            match job.form {
                Form::Html => page::write(Some(&report), &setting, &mut out)?,
                Form::Json => page::write_data(Some(&report), &setting, &mut out)?,
            }
            out.flush()
        })?)
    }

    fn order(&self, query: &Query, end: Option<Nanos>) -> Order {
        let incidents = self.logs.incidents();
        let incident = query.get("incident").and_then(|id| incidents.get(id));
        query.order(incident, end, self.logs.is_live())
    }

    fn report(&mut self, order: &Order, progress: &Progress) -> Result<Report> {
        let summary = self.logs.read(order, progress)?;
        Ok(Report::new(summary, self.zone.clone()))
    }
}
