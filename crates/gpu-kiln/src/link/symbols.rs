//! Reads the symbols of the shader crate itself.

use super::assemble::Linked;
use crate::util::{Error, ErrorKind, Result};

impl Linked {
    /// The crate's exported symbols that start with `prefix`.
    pub(crate) fn exported_symbols(&self, prefix: &str) -> Result<Vec<String>> {
        let of_object = |object: &Vec<u8>| gpu_kiln_spirv::exported_symbols(object, prefix);
        let all: Result<Vec<_>, _> = self.objects.iter().map(of_object).collect();
        (all.map(|all| all.concat()))
            .map_err(|error| Error::new(ErrorKind::Compile, error.to_string()))
    }
}
