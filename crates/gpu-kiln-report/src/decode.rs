//! Reads a copy of the report buffer.

use crate::layout::*;
use crate::printf::{Floats, render};
use crate::{Frame, Invocation, Location, Panic, Print, Reports, Site, Sites};

impl Sites {
    /// What `buffer`, a copy of a report buffer, holds. What cannot be read is left out, and sets
    /// [`Reports::is_damaged`].
    pub fn decode(&self, buffer: &[u8]) -> Reports {
        let mut reports = Reports::default();
        let Some(buffer) = buffer.get(..BUFFER_BYTES) else {
            reports.is_damaged = true;
            return reports;
        };
        let words = |start: u32, length: u32| -> Vec<u32> {
            let words = &buffer.as_chunks().0[start as usize..][..length as usize];
            words.iter().map(|word| u32::from_le_bytes(*word)).collect()
        };
        let head = words(0, LOG_START);
        reports.dropped_panics = head[DROPPED_PANICS as usize];
        reports.dropped_prints = head[DROPPED_PRINTS as usize];
        self.read_panics(&head[SLOTS_START as usize..], &mut reports);
        let length = head[LOG_LENGTH as usize].min(LOG_WORDS);
        self.read_prints(&words(LOG_START, length), &mut reports);
        reports
    }

    fn read_panics(&self, slots: &[u32], reports: &mut Reports) {
        let mut found: Vec<(u32, Panic)> = Vec::new();
        for slot in slots.chunks(SLOT_WORDS as usize) {
            let [id, count, lowest] =
                [SLOT_ID, SLOT_COUNT, SLOT_LOWEST].map(|at| slot[at as usize]);
            if let Some((_, same)) = found.iter_mut().find(|(other, _)| *other == id) {
                // WGSL's compare-exchange may fail spuriously, and a site then gets a second slot.
                same.count = same.count.saturating_add(count);
                same.lowest_x = same.lowest_x.min(!lowest);
            } else if let Some(site) = self.0.get(&id).filter(|site| site.is_panic()) {
                let payload = &slot[SLOT_PAYLOAD as usize..];
                found.push((id, panic(site, payload, count, !lowest)));
            } else {
                reports.is_damaged |= id != 0 || count != 0;
            }
        }
        reports.panics = found.into_iter().map(|(_, panic)| panic).collect();
        (reports.panics).sort_by_key(|panic| (panic.entry_point.clone(), panic.location.clone()));
    }

    fn read_prints(&self, mut log: &[u32], reports: &mut Reports) {
        // The first print that did not fit leaves zeros at the end.
        while let [id @ (1..), count, ..] = *log {
            let length = (count as usize).saturating_add(PRINT_HEADER as usize);
            let (Some(site), Some(record)) = (self.0.get(&id), log.split_off(..length)) else {
                reports.is_damaged = true;
                return;
            };
            let values = &record[PRINT_HEADER as usize..];
            reports.prints.push(Print {
                text: render(&site.format, values, Floats::AsInC),
                entry_point: site.entry_point.clone(),
                invocation: invocation(site, &record[2..]),
            });
        }
    }
}

fn invocation(site: &Site, words: &[u32]) -> Invocation {
    if site.is_fragment {
        Invocation::Pixel([words[0], words[1]])
    } else {
        Invocation::Thread([words[0], words[1], words[2]])
    }
}

/// Takes the backend's text apart. Its form is:
///
/// ```text
/// [Rust panicked at FILE:LINE:COLUMN]
///  MESSAGE
///       in FUNCTION
///         called at FILE:LINE:COLUMN
///       by ENTRY_POINT()
/// ```
fn panic(site: &Site, payload: &[u32], count: u32, lowest_x: u32) -> Panic {
    let text = render(&site.format, &payload[3..], Floats::AsInRust);
    let (head, rest) = text.split_once("]\n ").unwrap_or(("", &text));
    let (message, calls) = rest.rsplit_once("\n      in ").unwrap_or((rest, ""));
    let innermost = head.split_once(" at ").and_then(|(_, at)| location(at));

    let (mut backtrace, mut next) = (Vec::new(), innermost.clone());
    for line in calls.lines().map(str::trim_start) {
        match line.strip_prefix("called at ") {
            Some(at) => next = location(at),
            None => backtrace.push(Frame {
                function: (line.trim_start_matches("called ").trim_start_matches("by ")).to_owned(),
                location: next.take(),
            }),
        }
    }
    // The outermost is the code that the backend generates around the entry function.
    backtrace.pop();

    let is_in_core = |at: &Location| at.file.starts_with("library/");
    let mut locations = backtrace.iter().map(|frame| frame.location.clone());
    let own = locations.find(|at| !at.as_ref().is_some_and(is_in_core));
    Panic {
        message: message.replace("\n ", "\n"),
        location: own.flatten().or(innermost),
        backtrace,
        entry_point: site.entry_point.clone(),
        invocation: invocation(site, payload),
        count,
        lowest_x,
    }
}

fn location(text: &str) -> Option<Location> {
    let mut parts = text.rsplitn(3, ':');
    Some(Location {
        column: parts.next()?.parse().ok()?,
        line: parts.next()?.parse().ok()?,
        file: parts.next()?.trim_start_matches("./").to_owned(),
    })
}
