//! Remembers small results until one of their inputs changes.

use super::Snapshot;
use crate::cache::MEMOS;
use crate::util::{Context, Event, Result, TOOL_ID, files, hash};
use serde::Serialize;
use serde::de::DeserializeOwned;

/// The value that `compute` last gave for `key`, if none of its inputs has changed since. A cache
/// that cannot be written only makes this slower.
pub(crate) fn remember<T: Serialize + DeserializeOwned>(
    context: &Context,
    key: &impl Serialize,
    compute: impl FnOnce() -> Result<(T, Snapshot)>,
) -> Result<T> {
    let path = context
        .cache_dir
        .join(MEMOS)
        .join(hash::key(&(TOOL_ID, key)));
    if let Some((value, inputs)) = files::read_sealed::<(T, Snapshot)>(&path) {
        match inputs.changed(context) {
            None => return Ok(value),
            Some(input) => context.emit(Event::Detail("Changed", &input.to_string())),
        }
    }
    let memo = compute()?;
    let _ = files::write_sealed(&path, &memo);
    Ok(memo.0)
}
