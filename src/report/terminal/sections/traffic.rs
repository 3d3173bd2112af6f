//! The clients that sent the most requests.

use std::cmp::Reverse;

use super::shown::{SHOWN_ROWS, top_of};
use crate::model::RequestLog;
use crate::report::document::Report;
use crate::report::terminal::screen::Screen;
use crate::report::terminal::text_table::Column::{Left, Right};
use crate::report::terminal::text_table::TextTable;
use crate::report::words::{counted, number, percent};
use crate::summary::{Apiserver, OTHER, Served, Traffic};

/// A client of one apiserver. Clients are not summed over apiservers, because an audit log that
/// was not joined to its apiserver would then count twice.
struct Client<'a> {
    name: &'a str,
    served: &'a Served,
    apiserver: &'a str,
    traffic: &'a Traffic,
}

pub fn draw(screen: &mut Screen, report: &Report) {
    let apiservers = &report.summary.apiservers;
    let clients = busiest_first(apiservers);
    let Some(busiest) = clients.first() else {
        return;
    };
    let mut table = TextTable::new(&[
        Left("client"),
        Right("requests"),
        Right("share"),
        Right("5xx"),
        Right("429"),
        Right("slow"),
        Left("apiserver"),
    ]);
    for client in clients.iter().take(SHOWN_ROWS) {
        let served = client.served;
        table.add_row(vec![
            client.name.into(),
            number(served.seen.count),
            percent(
                served.seen.count as f64,
                client.traffic.all.seen.count as f64,
            ),
            number(served.errors.count),
            number(served.throttled.count),
            number(served.slow.count),
            client.apiserver.into(),
        ]);
    }
    if apiservers.len() > 1 {
        screen.heading("Top clients", "for each apiserver");
    } else {
        table.remove_column("apiserver");
        screen.heading("Top clients", &note(clients.len(), busiest.traffic));
    }
    screen.table(&table);
}

fn busiest_first(apiservers: &[Apiserver]) -> Vec<Client<'_>> {
    let mut clients = Vec::new();
    for apiserver in apiservers {
        let Some(traffic) = &apiserver.traffic else {
            continue;
        };
        clients.extend(traffic.clients.iter().map(|client| Client {
            name: &client.name,
            served: &client.row,
            apiserver: &apiserver.name,
            traffic,
        }));
    }
    clients.sort_by_key(|client| (client.name == OTHER, Reverse(client.served.seen.count)));
    clients
}

fn note(client_count: usize, traffic: &Traffic) -> String {
    let clients = top_of(client_count, "client");
    let requests = counted(traffic.all.seen.count, "request");
    let log = match traffic.log {
        RequestLog::Httplog => "-v=3",
        RequestLog::Audit => "audit",
    };
    format!("{clients}; {requests} in the {log} log")
}
