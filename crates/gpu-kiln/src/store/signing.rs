//! Makes minisign signatures.

use super::error;
use super::signature::{Signature, Trusted};
use crate::util::{Error, ErrorKind, Result, env};
use base64::prelude::{BASE64_STANDARD, Engine as _};
use minisign::{PublicKey, SecretKey};
use std::fmt;

/// A minisign secret key.
pub struct SigningKey {
    secret: SecretKey,
    public: Trusted,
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

    pub(crate) fn sign(&self, content: &[u8], comment: &str) -> Result<Signature> {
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
