//! The `process_*` metrics. The crate's collector counts CPU time in whole seconds, of which this process may use one a day.

use prometheus::core::{Collector, Desc};
use prometheus::process_collector::ProcessCollector;
use prometheus::proto::{Counter, MetricFamily};
use rustix::time::{ClockId, clock_gettime};

pub struct Process(ProcessCollector);

impl Process {
    pub fn new() -> Self {
        Self(ProcessCollector::for_self())
    }
}

impl Collector for Process {
    fn desc(&self) -> Vec<&Desc> {
        self.0.desc()
    }

    fn collect(&self) -> Vec<MetricFamily> {
        let mut families = self.0.collect();
        let used = clock_gettime(ClockId::ProcessCPUTime);
        let cpu = families
            .iter_mut()
            .filter(|family| family.name() == "process_cpu_seconds_total");
        for metric in cpu.flat_map(MetricFamily::mut_metric) {
            let mut counter = Counter::default();
            counter.set_value(used.tv_sec as f64 + used.tv_nsec as f64 / 1e9);
            metric.set_counter(counter);
        }
        families
    }
}
