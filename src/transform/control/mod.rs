//! Transformations of blocks and the edges between them.

mod add_dead_block;
mod split_block;

pub(super) use split_block::splittable;

use super::Entry;
use crate::format::proto::*;

pub(super) const ENTRIES: &[Entry] = &[Entry::of::<AddDeadBlock>(6), Entry::of::<SplitBlock>(4)];
