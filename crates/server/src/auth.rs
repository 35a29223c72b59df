//! Who is calling, and whether they may.

use std::sync::Arc;

use axum::http::{HeaderMap, StatusCode, header};
use base64::{Engine, engine::general_purpose::STANDARD};
use weft_model::AssetId;
use weft_workbench::tokens::Token;

use crate::{ApiError, Shared};

impl Shared {
    /// The caller's token, which comes as Bearer, or as the password of Basic with its name as the user.
    pub fn authenticate(&self, headers: &HeaderMap) -> Result<Arc<Token>, ApiError> {
        let refuse = |message| ApiError::new(StatusCode::UNAUTHORIZED, message);
        let given = headers.get(header::AUTHORIZATION);
        let given = given.ok_or_else(|| refuse("a token is needed, as in `Authorization: Bearer <token>`"))?;
        given.to_str().ok().and_then(|text| self.token_of(text)).ok_or_else(|| refuse("the token is not valid"))
    }

    pub fn authorize(&self, headers: &HeaderMap, asset: &AssetId) -> Result<Arc<Token>, ApiError> {
        let token = self.authenticate(headers)?;
        let forbidden =
            || ApiError::new(StatusCode::FORBIDDEN, format!("the token is not for this {}", asset.kind.word()));
        if token.grant.allows(asset) { Ok(token) } else { Err(forbidden()) }
    }

    fn token_of(&self, authorization: &str) -> Option<Arc<Token>> {
        let (scheme, credentials) = authorization.split_once(' ')?;
        if scheme.eq_ignore_ascii_case("bearer") {
            return self.tokens.find(credentials.trim());
        }
        let pair = STANDARD.decode(credentials.trim()).ok().filter(|_| scheme.eq_ignore_ascii_case("basic"))?;
        let (name, secret) = str::from_utf8(&pair).ok()?.split_once(':')?;
        self.tokens.find(secret).filter(|token| token.name == name)
    }
}
