//! What Prometheus reads at `/metrics`.

use parking_lot::Mutex;
use prometheus_client::{
    encoding::text::encode,
    metrics::{
        counter::Counter,
        family::Family,
        gauge::Gauge,
        histogram::{Histogram, exponential_buckets},
    },
    registry::Registry,
};
use weft_model::run::Status;

type Labels<const N: usize> = [(&'static str, String); N];

pub struct Metrics {
    pub registry: Mutex<Registry>,
    pub(crate) running: Gauge,
    pub(crate) is_stale: Gauge,
    runs: Family<Labels<2>, Counter>,
    seconds: Family<Labels<1>, Histogram, fn() -> Histogram>,
    requests: Family<Labels<2>, Counter>,
}

impl Metrics {
    pub(crate) fn new() -> Self {
        let metrics = Self {
            registry: Mutex::new(Registry::with_prefix("weft")),
            running: Gauge::default(),
            is_stale: Gauge::default(),
            runs: Family::default(),
            seconds: Family::new_with_constructor(|| Histogram::new(exponential_buckets(0.001, 4.0, 12))),
            requests: Family::default(),
        };
        let mut registry = metrics.registry.lock();
        registry.register("running", "Runs that are under way", metrics.running.clone());
        registry.register("runs", "Runs that have ended", metrics.runs.clone());
        registry.register("run_seconds", "How long runs took", metrics.seconds.clone());
        registry.register("requests", "Calls of HTTP tasks", metrics.requests.clone());
        registry.register("project_stale", "1 while the project's files cannot be served", metrics.is_stale.clone());
        drop(registry);
        metrics
    }

    pub(crate) fn count_run(&self, task: &str, status: Status, seconds: f64) {
        let status = format!("{status:?}").to_lowercase();
        self.runs.get_or_create(&[("task", label(task)), ("status", status)]).inc();
        self.seconds.get_or_create(&[("task", label(task))]).observe(seconds);
    }

    /// `task` must be one of the project's or empty, so that callers cannot add labels without end.
    pub fn count_request(&self, task: &str, code: &str) {
        self.requests.get_or_create(&[("task", label(task)), ("code", code.into())]).inc();
    }

    pub(crate) fn text(&self) -> String {
        let mut text = String::new();
        encode(&mut text, &self.registry.lock()).expect("a string takes any text");
        text
    }
}

/// The library writes a label as it is.
fn label(name: &str) -> String {
    name.replace(['"', '\\', '\n'], "_")
}
