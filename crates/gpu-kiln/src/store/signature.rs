//! Checks minisign signatures. Each is a separate file, as the `minisign` program writes it.

use super::error;
use crate::util::{Error, ErrorKind, Result};
use minisign_verify::PublicKey;

/// The content of a `.minisig` file.
#[derive(Clone)]
pub(crate) struct Signature {
    pub text: Vec<u8>,
    /// The key, if the signature was made just now.
    pub signer: Option<Trusted>,
}

impl Signature {
    pub(crate) fn new(text: Vec<u8>) -> Self {
        Self { text, signer: None }
    }

    /// Whether `other` is this signature, or one of `content` by the same key. Signing is random, so
    /// the bytes alone cannot tell.
    pub(crate) fn is_as_good(&self, other: &Self, content: &[u8]) -> bool {
        let has_signed = |signer: &Trusted| signer.check(content, Some(other)).is_ok();
        self.text == other.text || self.signer.as_ref().is_some_and(has_signed)
    }
}

/// The public keys of a setting.
#[derive(Clone)]
pub(crate) struct Trusted {
    setting: &'static str,
    keys: Vec<PublicKey>,
}

impl Trusted {
    /// Reads keys that are separated by commas or white space, or the text of `.pub` files.
    pub(crate) fn parse(setting: &'static str, given: &[String]) -> Result<Self> {
        let invalid = || {
            // The value is not shown, in case it is the secret key.
            let message = format!("`{setting}` holds something that is not a minisign public key");
            Error::new(ErrorKind::Settings, message)
                .with_help("give the second line of the `.pub` file, which starts with `RW`")
        };
        let keys = (given.iter().flat_map(|text| text.lines()))
            .filter(|line| !line.starts_with("untrusted comment:"))
            .flat_map(|line| line.split([',', ' ', '\t']))
            .filter(|key| !key.is_empty())
            .map(|key| PublicKey::from_base64(key).map_err(|_| invalid()))
            .collect::<Result<Vec<_>>>()?;
        // A blank value must not turn the check off.
        if keys.is_empty() && !given.is_empty() {
            return Err(invalid());
        }
        Ok(Self { setting, keys })
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.keys.is_empty()
    }

    /// Succeeds if one of the keys signed `content`.
    pub(crate) fn check(&self, content: &[u8], signature: Option<&Signature>) -> Result<()> {
        let setting = self.setting;
        let Some(signature) = signature else {
            return Err(error(format!("it is not signed, and `{setting}` is set"))
                .with_help("sign it with `--sign-key`, and keep the `.minisig` file beside it"));
        };
        let decoded = minisign_verify::Signature::decode(&String::from_utf8_lossy(&signature.text))
            .map_err(|_| error("its signature is damaged"))?;
        let has_signed = |key: &PublicKey| key.verify(content, &decoded, false).is_ok();
        if !self.keys.iter().any(has_signed) {
            return Err(error(format!(
                "its signature is not valid for any of `{setting}`"
            )));
        }
        Ok(())
    }
}
