//! `cargo gpu cache`

use crate::args::Context;
use anyhow::Result;
use gpu_kiln::{CacheEntry, GcPolicy};
use indicatif::{DecimalBytes, HumanDuration};
use std::time::Duration;

#[derive(clap::Subcommand)]
pub enum Cache {
    /// Show each entry's size and last use
    List,
    /// Remove old entries, but none that is in use [default: unused for 90 days]
    Gc {
        /// Remove what has not been used for this long, such as 30days
        #[arg(long, value_name = "TIME", value_parser = humantime::parse_duration)]
        max_age: Option<Duration>,
        /// Remove the least recently used until this much is left, such as 2GB
        #[arg(long, value_name = "SIZE", value_parser = |size: &str| parse_size::parse_size(size))]
        max_size: Option<u64>,
        /// Only show what would be removed
        #[arg(long)]
        dry_run: bool,
    },
    /// Remove every entry that is not in use; toolchains stay
    Clean,
}

impl Cache {
    pub fn run(self, context: &Context) -> Result<()> {
        let (engine, ui) = (context.engine(context.request())?, &context.ui);
        let total =
            |entries: &[CacheEntry]| DecimalBytes(entries.iter().map(|entry| entry.size).sum());
        let is_clean = matches!(self, Self::Clean);
        let mut policy = GcPolicy::default();
        match self {
            Self::List => {
                let entries = engine.cache_entries();
                for entry in &entries {
                    let size = DecimalBytes(entry.size).to_string();
                    let age = HumanDuration(entry.last_used.elapsed().unwrap_or_default());
                    let age = format!("{age} ago");
                    ui.print(format_args!("{size:>10}  {age:>16}  {}", entry.description));
                }
                let dir = engine.cache_dir().display();
                ui.status("Total", format_args!("{} in {dir}", total(&entries)));
                return Ok(());
            }
            Self::Gc {
                max_age,
                max_size,
                dry_run,
            } => (policy.max_age, policy.max_size, policy.dry_run) = (max_age, max_size, dry_run),
            Self::Clean => policy.max_age = Some(Duration::ZERO),
        }
        let removed = engine.collect_garbage(&policy)?;
        let (each, all) = if policy.dry_run {
            ("Would remove", "Would free")
        } else {
            ("Removed", "Freed")
        };
        removed
            .iter()
            .for_each(|entry| ui.status(each, &entry.description));
        for entry in engine.cache_entries().iter().filter(|_| is_clean) {
            ui.status("Kept", format_args!("{}: it is in use", entry.description));
        }
        ui.status(all, total(&removed));
        Ok(())
    }
}
