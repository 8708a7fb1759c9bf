//! The probes that were read last. A fuzzer links each several times in a row: to make a mutant, to run
//! it, and again for the mutants of that.

use crate::{
    analysis::Analyses,
    ir::Module,
    verify::{Options, verify},
};
use std::{cell::RefCell, collections::VecDeque, rc::Rc};

const KEPT: usize = 16;

/// A larger probe is none of ours, and is not worth its room.
const MAX_KEPT_WORDS: usize = 1 << 14;

struct Valid {
    words: Vec<u32>,
    options: Options,
    module: Rc<Module>,
}

thread_local! {
    static RECENT: RefCell<VecDeque<Valid>> = RefCell::default();
}

/// The module that some words are, if it is valid.
pub fn valid_probe(words: &[u32], options: Options) -> Option<Rc<Module>> {
    RECENT.with_borrow_mut(|recent| {
        if let Some(known) = recent.iter().find(|it| it.words == words && it.options == options) {
            return Some(known.module.clone());
        }
        let module = Rc::new(Module::from_words(words).ok()?);
        verify(&module, &Analyses::default(), options).ok()?;
        if words.len() <= MAX_KEPT_WORDS {
            recent.truncate(KEPT - 1);
            recent.push_front(Valid { words: words.to_vec(), options, module: module.clone() });
        }
        Some(module)
    })
}
