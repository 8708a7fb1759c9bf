//! Writes `corpus/known/README.md` from the embedded entries. Its test fails while that is out of date.

use super::{KnownEntry, KnownList, entry::Upstream};
use crate::{compilers::PINNED, testing::path};
use std::{collections::BTreeSet, env, fs};

const WRONG_RESULTS: &str = "Wrong results";
const SECTIONS: [&str; 5] =
    [WRONG_RESULTS, "Changed interfaces", "Panics", "Invalid output", "Valid input rejected"];

/// The section for the worst way in which an entry's reproducer fails.
fn section(entry: &KnownEntry) -> &'static str {
    let ranks = entry.signatures.iter().map(|signature| {
        let text = signature.to_string();
        let (check, what) = text.split_once(": ").unwrap();
        let ends = ["-valid", "-spirv-val", "-bounds", "/wgsl-in"];
        let is_invalid = ends.iter().any(|end| check.ends_with(end));
        let is_panic = what.starts_with("panic") || what.starts_with("crash");
        let tests =
            [signature.is_wrong_result(), signature.is_of_interface(), is_panic, is_invalid];
        tests.iter().position(|&holds| holds).unwrap_or(tests.len())
    });
    SECTIONS[ranks.min().unwrap()]
}

fn row(KnownEntry { name, title, same_cause_as, upstream, .. }: &KnownEntry) -> String {
    let link = |thread: &str| {
        let (repository, number) = thread.split_once('#').unwrap();
        format!("[{thread}](https://github.com/gfx-rs/{repository}/issues/{number})")
    };
    let upstream = match upstream {
        Some(Upstream::Reported(thread)) => link(thread),
        Some(Upstream::Intended(thread)) => format!("intended: {}", link(thread)),
        Some(Upstream::Related(thread)) => format!("related: {}", link(thread)),
        Some(Upstream::NotFound) => String::new(),
        None => "not searched".into(),
    };
    let (title, cause) = (title.replace('|', "\\|"), same_cause_as.as_deref().unwrap_or_default());
    format!("| [{name}]({name}.spvasm) | {title} | {cause} | {upstream} |\n")
}

fn page(entries: &[KnownEntry]) -> String {
    let causes = |is_counted: fn(&&KnownEntry) -> bool| {
        let counted = entries.iter().filter(is_counted);
        BTreeSet::from_iter(counted.map(|it| it.same_cause_as.as_ref().unwrap_or(&it.name))).len()
    };
    let wrong = causes(|entry| section(entry) == WRONG_RESULTS);
    let mut page = format!(
        "# The known bugs of naga {PINNED}

There are {} entries with {} causes, {wrong} of which give wrong results. `spirv-morph check @known/NAME` shows each.
This page is generated from the entries, as [the manual](../../docs/known.md#entries) describes.

Causes are inferred from the reduced modules and naga's source. A model searched wgpu's tracker, so an empty last cell
means only that it found no report. naga's maintainers may hold more to be intended, where WGSL has the same limit.
",
        entries.len(),
        causes(|_| true)
    );
    for name in SECTIONS {
        page += &format!("\n## {name}\n\n| Entry | What goes wrong | Same cause as | Upstream |\n");
        page += "|---|---|---|---|\n";
        page.extend(entries.iter().filter(|entry| section(entry) == name).map(row));
    }
    page
}

#[test]
fn the_table_is_that_of_the_entries() {
    let (file, page) = (path("corpus/known/README.md"), page(&KnownList::embedded().0));
    if env::var_os("SPIRV_MORPH_BLESS").is_some() {
        fs::write(&file, &page).unwrap();
    }
    let is_current = fs::read_to_string(file).unwrap() == page;
    assert!(is_current, "run `SPIRV_MORPH_BLESS=1 scripts/test known::table`");
}
