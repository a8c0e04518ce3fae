//! Makes minisign signatures.

use super::signature::{Signature, Trusted};
use super::{Bundle, error};
use crate::{Engine, Error, ErrorKind, Result, env, files};
use base64::prelude::{BASE64_STANDARD, Engine as _};
use minisign::{PublicKey, SecretKey};
use std::fmt;
use std::path::Path;

/// A minisign secret key.
pub struct SigningKey {
    secret: SecretKey,
    public: Trusted,
}

impl Engine {
    /// The secret key in `file`, or else that in `GPU_KILN_SIGNING_KEY` if it is set.
    /// `GPU_KILN_SIGNING_PASSWORD` unlocks it.
    pub fn signing_key(&self, file: Option<&Path>) -> Result<Option<SigningKey>> {
        let text = match file {
            Some(file) => fs_err::read_to_string(files::absolute(&self.request.dir, file))?,
            None => match self.variable(env::GPU_KILN_SIGNING_KEY) {
                Some(text) if !text.is_empty() => text,
                _ => return Ok(None),
            },
        };
        SigningKey::new(&text, self.variable(env::GPU_KILN_SIGNING_PASSWORD)).map(Some)
    }
}

impl SigningKey {
    /// Reads the text of a key file that `minisign -G` made.
    pub fn new(text: &str, password: Option<String>) -> Result<Self> {
        let invalid = || {
            Error::new(
                ErrorKind::Settings,
                "the signing key is not a minisign secret key",
            )
            .with_help("make one with `minisign -G`, and give the file that does not end in `.pub`")
        };
        let line = text.trim().lines().last().unwrap_or_default().trim();
        let bytes = BASE64_STANDARD.decode(line).map_err(|_| invalid())?;
        // The library's readers of key files want a checksum that `minisign -W` leaves out.
        let mut secret = SecretKey::from_bytes(&bytes).map_err(|_| invalid())?;
        if secret.is_encrypted() {
            // With no password at all, the library would prompt for one.
            let password = Some(password.unwrap_or_default());
            secret = SecretKey::from_box(format!("\n{line}").into(), password).map_err(|_| {
                Error::new(ErrorKind::Settings, "the signing key cannot be unlocked").with_help(
                    format!("put its password in {}", env::GPU_KILN_SIGNING_PASSWORD),
                )
            })?;
        }
        let public = PublicKey::from_secret_key(&secret).map_err(|_| invalid())?;
        let public = Trusted::parse("the signing key", &[public.to_base64()])?;
        Ok(Self { secret, public })
    }

    pub(super) fn sign(&self, content: &[u8], comment: &str) -> Result<Signature> {
        let signed = minisign::sign(None, &self.secret, content, Some(comment), None)
            .map_err(|cause| error(format!("could not sign: {cause}")))?;
        let signature = Signature {
            text: signed.to_bytes(),
            signer: Some(self.public.clone()),
        };
        self.public
            .check(content, Some(&signature))
            .map_err(|_| Error::new(ErrorKind::Settings, "the signing key is damaged"))?;
        Ok(signature)
    }
}

impl fmt::Debug for SigningKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SigningKey").finish_non_exhaustive()
    }
}

impl Bundle {
    /// Signs the bundle. The signature is written and published beside it.
    pub fn sign(&mut self, key: &SigningKey) -> Result<()> {
        let comment = format!("bundle of {} {}", self.package_name(), self.source_key());
        self.signature = Some(key.sign(self.as_bytes(), &comment)?);
        Ok(())
    }
}
