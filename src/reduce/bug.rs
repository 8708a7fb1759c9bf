//! A finding with its smallest reproducer.

use crate::oracle::Finding;
use serde::{Deserialize, Serialize};

/// A finding, made small. It is plain data, so that it can leave a thread or a process.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Bug {
    /// What fails.
    pub finding: Finding,
}
