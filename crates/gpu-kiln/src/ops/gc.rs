//! Listing and pruning the cache.

use super::Engine;
use crate::cache::gc::{self, CacheEntry, GcPolicy};
use crate::util::Result;

impl Engine {
    /// Everything in the cache.
    pub fn cache_entries(&self) -> Vec<CacheEntry> {
        gc::cache_entries(&self.context)
    }

    /// Removes entries as `policy` says, but none that is in use. Returns those removed.
    pub fn collect_garbage(&self, policy: &GcPolicy) -> Result<Vec<CacheEntry>> {
        gc::collect_garbage(&self.context, policy)
    }
}
