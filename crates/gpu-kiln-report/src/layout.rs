//! The report buffer, as an array of 32-bit words. The pass that writes it and the decoder share this.
//!
//! | Words | Hold |
//! |---|---|
//! | a header | the length of the log, and how much was dropped |
//! | [`SLOTS`] slots | a hash table with one entry for each site that panicked |
//! | the log | one record for each print: id, number of values, invocation, values |
//!
//! An empty buffer is all zeros. Panics and prints have separate room, so neither displaces the other.

/// The name of the buffer's binding in an interface and in a pipeline layout.
pub const BINDING_NAME: &str = "gpu_kiln_report";
/// The size of the buffer.
pub const BUFFER_BYTES: usize = WORDS as usize * 4;
/// The size of the buffer in words.
pub const WORDS: u32 = 1 << 16;

/// The words that prints have asked for. It may be more than the log holds.
pub const LOG_LENGTH: u32 = 0;
/// The number of prints that did not fit.
pub const DROPPED_PRINTS: u32 = 1;
/// The number of panics that found no slot.
pub const DROPPED_PANICS: u32 = 2;

/// Where the first slot starts.
pub const SLOTS_START: u32 = 4;
/// The number of slots.
pub const SLOTS: u32 = 64;
/// The size of a slot.
pub const SLOT_WORDS: u32 = 32;
/// In a slot: the site's id, or 0 if the slot is free.
pub const SLOT_ID: u32 = 0;
/// In a slot: the number of panics.
pub const SLOT_COUNT: u32 = 1;
/// In a slot: the complement of the lowest x of any invocation that panicked.
pub const SLOT_LOWEST: u32 = 2;
/// In a slot: x, y and z of the first invocation to arrive, and then its values.
pub const SLOT_PAYLOAD: u32 = 3;
/// The most words of values that a slot holds.
pub const SLOT_VALUES: u32 = SLOT_WORDS - SLOT_PAYLOAD - 3;

/// Where the log starts.
pub const LOG_START: u32 = SLOTS_START + SLOTS * SLOT_WORDS;
/// The size of the log.
pub const LOG_WORDS: u32 = WORDS - LOG_START;
/// The words of a print's record before its values.
pub const PRINT_HEADER: u32 = 5;

/// Counters stop here, so that they never wrap to zero.
pub const COUNT_LIMIT: u32 = 1 << 31;
