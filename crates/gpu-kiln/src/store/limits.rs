//! The largest bundles and backends that are accepted. Each limit is far above real use.

/// Bytes in a bundle's file.
pub const BUNDLE_BYTES: u64 = 64 << 20;
/// Bytes in a bundle once it is unpacked.
pub const UNPACKED_BYTES: u64 = 256 << 20;
/// Bytes in one module, or in any other entry of a bundle.
pub const ENTRY_BYTES: u64 = 64 << 20;
/// Bytes in a bundle's `bundle.json`.
pub const MANIFEST_BYTES: u64 = 8 << 20;
/// Entries in a bundle or a published backend.
pub const ENTRIES: usize = 10_000;
/// Bytes in a module's name.
pub const NAME_BYTES: usize = 250;
/// Bytes in a signature's file.
pub const SIGNATURE_BYTES: u64 = 16 << 10;
/// Bundles that a store holds for one source key or commit.
pub const BUNDLES_PER_KEY: usize = 100;
/// Bytes in a published backend's file.
pub const BACKEND_BYTES: u64 = 256 << 20;
/// Bytes in a published backend once it is unpacked.
pub const UNPACKED_BACKEND_BYTES: u64 = 1 << 30;
