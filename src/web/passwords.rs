//! HTTP basic authentication against the bcrypt hashes of `basic_auth_users`.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use anyhow::{Result, ensure};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use http::HeaderMap;
use http::header::AUTHORIZATION;
use parking_lot::Mutex;
use ring::digest::{Context, SHA256};
use tokio::sync::Semaphore;

/// Each user's name and bcrypt hash.
#[derive(Default)]
pub struct Users(BTreeMap<String, String>);

impl Users {
    pub fn new(hashes: BTreeMap<String, String>) -> Result<Self> {
        for (name, hash) in &hashes {
            // The parser's own error would quote the value, which may be a password.
            ensure!(
                hash.parse::<bcrypt::HashParts>().is_ok(),
                "the password of {name:?} in basic_auth_users is not a bcrypt hash. \
                 `htpasswd -nBC 10 USER` makes one"
            );
        }
        Ok(Self(hashes))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

/// Checks passwords. bcrypt is slow by design, so it runs off the serving thread, one check at a
/// time. Each user's accepted password is remembered, so that a scraper pays for it only once and
/// does not queue behind wrong guesses.
pub struct Verifier {
    /// By user, a digest of the hash and the password that matched it.
    accepted: Mutex<HashMap<String, Vec<u8>>>,
    turns: Arc<Semaphore>,
}

impl Default for Verifier {
    fn default() -> Self {
        Self {
            accepted: Mutex::default(),
            turns: Arc::new(Semaphore::new(1)),
        }
    }
}

impl Verifier {
    /// With no users, everyone is admitted.
    pub async fn admits(&self, users: &Users, request: &HeaderMap) -> bool {
        let Some(any_hash) = users.0.values().next() else {
            return true;
        };
        let Some(Credentials { user, password }) = Credentials::of(request) else {
            return false;
        };
        let Some(hash) = users.0.get(&user) else {
            // An unknown name takes as long as a wrong password, so that timing reveals no names.
            self.matches(password, any_hash.clone()).await;
            return false;
        };
        let digest = digest(hash, &password);
        if self.accepted.lock().get(&user) == Some(&digest) {
            return true;
        }
        let is_right = self.matches(password, hash.clone()).await;
        if is_right {
            self.accepted.lock().insert(user, digest);
        }
        is_right
    }

    async fn matches(&self, password: Vec<u8>, hash: String) -> bool {
        let turn = self.turns.clone().acquire_owned().await;
        let check = tokio::task::spawn_blocking(move || {
            // The check keeps its turn even if the client hangs up meanwhile.
            let _turn = turn;
            bcrypt::verify(password, &hash)
        });
        matches!(check.await, Ok(Ok(true)))
    }
}

fn digest(hash: &str, password: &[u8]) -> Vec<u8> {
    let mut context = Context::new(&SHA256);
    context.update(hash.as_bytes());
    context.update(password);
    context.finish().as_ref().to_vec()
}

struct Credentials {
    user: String,
    password: Vec<u8>,
}

impl Credentials {
    fn of(request: &HeaderMap) -> Option<Self> {
        let header = request.get(AUTHORIZATION)?.to_str().ok()?;
        let (scheme, encoded) = header.split_once(' ')?;
        if !scheme.eq_ignore_ascii_case("basic") {
            return None;
        }
        let decoded = BASE64_STANDARD.decode(encoded.trim()).ok()?;
        let colon = memchr::memchr(b':', &decoded)?;
        Some(Self {
            user: str::from_utf8(&decoded[..colon]).ok()?.to_owned(),
            password: decoded[colon + 1..].to_vec(),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const LOWEST_COST: u32 = 4;

    fn alice_with(password: &str) -> Users {
        let hash = bcrypt::hash(password, LOWEST_COST).unwrap();
        Users::new([("alice".into(), hash)].into()).unwrap()
    }

    fn header(scheme: &str, credentials: &str) -> HeaderMap {
        let value = format!("{scheme} {}", BASE64_STANDARD.encode(credentials));
        HeaderMap::from_iter([(AUTHORIZATION, value.parse().unwrap())])
    }

    #[tokio::test]
    async fn only_a_user_with_their_own_password_is_admitted() {
        let verifier = Verifier::default();
        let users = alice_with("a:b");
        for (request, is_admitted) in [
            (header("Basic", "alice:a:b"), true),
            (header("basic", "alice:a:b"), true),
            (header("Basic", "alice:a"), false),
            (header("Basic", "bob:a:b"), false),
            (header("Basic", "alice"), false),
            (header("Bearer", "alice:a:b"), false),
            (HeaderMap::new(), false),
        ] {
            let answer = verifier.admits(&users, &request).await;
            assert_eq!(answer, is_admitted, "{request:?}");
        }
    }

    #[tokio::test]
    async fn an_accepted_password_waits_for_no_check_and_ends_with_its_hash() {
        let verifier = Verifier::default();
        let users = alice_with("old");
        let request = header("Basic", "alice:old");
        assert!(verifier.admits(&users, &request).await);

        let other_check = verifier.turns.acquire().await;
        let answer = futures_util::FutureExt::now_or_never(verifier.admits(&users, &request));
        assert_eq!(answer, Some(true));
        drop(other_check);

        assert!(!verifier.admits(&alice_with("new"), &request).await);
    }

    #[test]
    fn a_plain_password_is_refused_and_not_quoted() {
        let error = Users::new([("alice".into(), "hunter2".into())].into()).err();
        let message = format!("{:#}", error.unwrap());
        assert!(message.contains("\"alice\"") && !message.contains("hunter2"));
    }
}
