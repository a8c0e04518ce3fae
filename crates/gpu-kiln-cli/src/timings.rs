//! Collects where a build's time went, for `--timings`.

use std::sync::{Mutex, PoisonError};
use std::time::Duration;

/// Each phase in the order that it first ran, with the time of each package or entry point.
#[derive(Default)]
pub struct Timings(Mutex<Vec<Phase>>);

type Phase = (String, Vec<(Duration, String)>);

impl Timings {
    pub fn add(&self, phase: &str, subject: &str, time: Duration) {
        let mut phases = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let item = (time, subject.to_owned());
        match phases.iter_mut().find(|(name, _)| name == phase) {
            Some((_, items)) => match items.iter_mut().find(|(_, name)| name == subject) {
                Some((total, _)) => *total += time,
                None => items.push(item),
            },
            None => phases.push((phase.to_owned(), vec![item])),
        }
    }

    /// Takes what has been collected, as the lines of a table. The longest parts of a phase are first.
    pub fn take_table(&self) -> Vec<String> {
        let phases = std::mem::take(&mut *self.0.lock().unwrap_or_else(PoisonError::into_inner));
        let row = |time: Duration, label: String| format!("{:>7.3}s  {label}", time.as_secs_f64());
        let mut lines = Vec::new();
        for (phase, mut items) in phases {
            items.sort_by(|a, b| b.cmp(a));
            let total = items.iter().map(|(time, _)| *time).sum();
            if let [(_, subject)] = &items[..] {
                lines.push(row(total, format!("{phase} {subject}")));
            } else {
                lines.push(row(total, format!("{phase}, summed over parallel jobs")));
                for (time, subject) in items {
                    lines.push(row(time, format!("  {subject}")));
                }
            }
        }
        lines
    }
}
