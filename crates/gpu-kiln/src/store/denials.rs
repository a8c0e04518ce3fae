//! Tells a refusal from a missing file, on servers that answer 403 for both.
//!
//! S3 does so for a caller who may not list the bucket, and so do the web servers in front of one.

use crate::util::Error;

/// What a store has answered so far.
#[derive(Default)]
pub(super) struct Denials {
    last: Option<Error>,
    was_allowed: bool,
}

impl Denials {
    /// Notes an answer that shows that the store may be read, and passes it on.
    pub(super) fn allowed<T>(&mut self, file: Option<T>) -> Option<T> {
        self.was_allowed = true;
        file
    }

    /// Notes a 403, which counts as a missing file.
    pub(super) fn denied<T>(&mut self, error: Error) -> Option<T> {
        self.last = Some(error);
        None
    }

    /// The last 403, if there has been no other answer.
    pub(super) fn if_total(&self) -> Option<Error> {
        self.last.clone().filter(|_| !self.was_allowed)
    }
}
