//! Databases, file stores, HTTP, email and secrets.
