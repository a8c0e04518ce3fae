//! The stored form of an interface.

use serde::{Deserialize, Serialize};

use crate::{Error, Interface, limits};

const FORMAT: u64 = 1;

impl Interface {
    /// The interface as JSON with a `format` number. Equal interfaces give equal text.
    pub fn to_json(&self) -> String {
        #[derive(Serialize)]
        struct Document<'a> {
            format: u64,
            #[serde(flatten)]
            interface: &'a Interface,
        }
        let document = Document {
            format: FORMAT,
            interface: self,
        };
        serde_json::to_string_pretty(&document).expect("the model has only string keys") + "\n"
    }

    /// Reads what [`to_json`](Self::to_json) of this or an earlier release wrote.
    pub fn from_json(json: &str) -> Result<Interface, Error> {
        #[derive(Deserialize)]
        struct Header {
            format: u64,
        }
        limits::check("the JSON's size in bytes", json.len(), limits::JSON_BYTES)?;
        let json = json.strip_prefix('\u{feff}').unwrap_or(json);
        let invalid = |error: serde_json::Error| Error::InvalidInterface(error.to_string());
        let Header { format } = serde_json::from_str(json).map_err(invalid)?;
        if format != FORMAT {
            return Err(Error::UnknownFormat(format));
        }
        let interface: Interface = serde_json::from_str(json).map_err(invalid)?;
        interface.validate()?;
        Ok(interface)
    }
}
