//! Topics and events on disk.
