//! Builds and runs batches, and counts and shows what comes of it.

use crate::batch::{Batch, Built};
use crate::case::{Case, Tier};
use crate::compile::{Compiler, Refused};
use crate::programs::shrink::shrink;
use crate::programs::tree::Node;
use crate::programs::{self, Program};
use crate::routes::{Difference, Route, Routes};
use anyhow::Result;
use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};

#[derive(Default)]
pub struct Tally {
    /// How many cases have run, and how many of them on each route.
    pub cases: usize,
    pub routes: BTreeMap<Route, usize>,
    /// The name of each case that differs, with a route on which it does.
    pub differing: Vec<(String, Route)>,
    pub refused: Vec<Refused>,
}

pub struct Checker {
    pub routes: Routes,
    /// The folder in which to keep each batch.
    pub save: Option<PathBuf>,
    pub tally: Mutex<Tally>,
}

impl Checker {
    pub fn tally(&self) -> MutexGuard<'_, Tally> {
        self.tally.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Takes jobs from `next` on every core, until it has none. A job gets the number of its thread.
    pub fn in_parallel<T>(
        next: impl Iterator<Item = T> + Send,
        job: impl Fn(usize, T) -> Result<()> + Sync,
    ) -> Result<()> {
        let queue = Mutex::new(next);
        let take = || queue.lock().unwrap_or_else(PoisonError::into_inner).next();
        let work = |worker| std::iter::from_fn(take).try_for_each(|item| job(worker, item));
        std::thread::scope(|scope| {
            let workers = 0..std::thread::available_parallelism()?.get();
            let threads = Vec::from_iter(workers.map(|worker| scope.spawn(move || work(worker))));
            (threads.into_iter()).try_for_each(|it| {
                it.join()
                    .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
            })
        })
    }

    /// With `widens`, a case that its tier refuses is tried again with all of Vulkan's types.
    pub fn check(
        &self,
        compiler: &Compiler,
        worker: usize,
        batch: Batch,
        widens: bool,
    ) -> Result<()> {
        let (empty, tier, mut refused) = (batch.with(Vec::new()), batch.tier(), Vec::new());
        for built in compiler.build(worker, batch, &mut refused)? {
            self.run(&built)?;
        }
        if widens && tier != Tier::Vulkan && !refused.is_empty() {
            let widened = refused.into_iter().map(|it| Case {
                tier: Tier::Vulkan,
                ..it.case
            });
            return self.check(compiler, worker, empty.with(widened.collect()), false);
        }
        for Refused { case, error } in &refused {
            println!(
                "refused: {}: {}",
                case.name,
                error.trim_start_matches("error: ")
            );
        }
        self.tally().refused.extend(refused);
        Ok(())
    }

    pub fn run(&self, built: &Built) -> Result<()> {
        let (routes, count) = (self.routes.of(built.batch.tier()), built.batch.cases.len());
        let differences = self.routes.compare(built, &routes);
        let mut tally = self.tally();
        tally.cases += count;
        (routes.into_iter()).for_each(|route| *tally.routes.entry(route).or_default() += count);
        let mut seen = BTreeSet::new();
        for Difference { case, route, text } in
            differences.iter().filter(|it| seen.insert(&it.case.name))
        {
            let alike = differences.iter().filter(|it| it.case.name == case.name);
            let all = Vec::from_iter(alike.map(|it| format!("{:?}", it.route)));
            println!("differs: {}, on {}: {text}", case.name, all.join(", "));
            tally.differing.push((case.name.clone(), *route));
        }
        if let Some(dir) = &self.save {
            fs_err::create_dir_all(dir)?;
            let file = tempfile::Builder::new()
                .prefix("batch-")
                .suffix(".json")
                .tempfile_in(dir)?;
            built.save(&file.keep()?.1)?;
        }
        Ok(())
    }

    /// Shows a small program that still differs on `route`, or with none, that is still refused with `error`.
    pub fn shrink(
        &self,
        compiler: &Compiler,
        program: &Program,
        route: Option<Route>,
        error: &str,
    ) -> Result<()> {
        let empty = programs::batch(program.seed..program.seed);
        let mut last = String::new();
        let fails = |trees: &[Node]| {
            let (cases, mut refused) = (
                Vec::from_iter(trees.iter().map(|it| program.case(it))),
                Vec::new(),
            );
            let batch = Batch {
                per_kernel: 1,
                ..empty.with(cases.clone())
            };
            let mut failing = Vec::new();
            for built in compiler.build(0, batch, &mut refused)? {
                let differences = self.routes.compare(&built, route.as_slice());
                failing.extend(differences.into_iter().map(|it| (it.case.source, it.text)));
            }
            let alike = refused
                .into_iter()
                .filter(|it| route.is_none() && it.error == error);
            failing.extend(alike.map(|it| (it.case.source, it.error)));
            if let Some((_, text)) = failing.iter().min_by_key(|(source, _)| source.len()) {
                last.clone_from(text);
            }
            Ok(Vec::from_iter(
                cases
                    .iter()
                    .map(|case| failing.iter().any(|it| it.0 == case.source)),
            ))
        };
        let small = shrink(program.tree.clone(), fails)?.text();
        println!(
            "\nprogram {} shrinks to:\n\n{small}\n{last}\n",
            program.seed
        );
        Ok(())
    }
}
