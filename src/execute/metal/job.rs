//! The words that the runner reads and writes. `helpers/hosts/metal/runner.c` is the other side.

use super::glue::Glue;
use crate::{
    execute::{
        Resource,
        helpers::{Helper, Trouble},
    },
    interp::{
        EntryName, Image, NoVerdict, Outputs, Place, Program, Region, Roster, Setting, Stage,
    },
    ir::EntryPoint,
};
use serde_json::json;
use spirv::{ExecutionModel, Op};

/// Each takes some words of the job, and a stack while its group runs.
const MAX_INVOCATIONS: usize = 1 << 13;

/// An output is its length, and room for this many words.
const OUTPUT_WORDS: usize = 8;

/// What an invocation does for its quad or its dispatch.
enum Role {
    Counts,
    Helps,
    Absent,
}

/// What a run starts with.
struct Job<'a> {
    glue: &'a Glue,
    buffers: Vec<Vec<u32>>,
    images: Vec<&'a Image>,
    roster: Roster,
}

fn texture_words(image: &Image) -> Vec<u32> {
    let [width, height, depth] = image.extent(0);
    let samples = if image.is_multisampled { Image::SAMPLES } else { 1 };
    let least = image.least_value().map_or(1, |least| least as i32) as u32;
    let texels: Vec<_> = (0..image.levels()).flat_map(|level| image.level(level)).collect();
    let (is_storage, levels, count) =
        (image.is_storage.into(), image.levels(), texels.len() as u32);
    let head = [
        is_storage,
        image.channels(),
        width,
        height,
        depth,
        levels,
        image.layers(),
        samples,
        least,
        count,
    ];
    [&head[..], &texels].concat()
}

impl Job<'_> {
    fn words(&self, source: &Program<'_>, max_laps: usize) -> Vec<u32> {
        let Job { glue, buffers, images, roster } = self;
        let has = |ops: &[Op]| u32::from(source.module.insts().any(|it| ops.contains(&it.op())));
        let mut words = vec![
            max_laps.try_into().unwrap_or(u32::MAX),
            has(&[Op::DPdxCoarse, Op::DPdyCoarse, Op::FwidthCoarse]),
            has(&[Op::DemoteToHelperInvocation]),
            buffers.len() as u32,
        ];
        for (buffer, slot) in buffers.iter().zip(0..) {
            words.extend([slot, buffer.len() as u32].iter().chain(buffer));
        }
        words.push(images.len() as u32);
        for (image, slot) in images.iter().zip(0..) {
            words.extend([slot].into_iter().chain(texture_words(image)));
        }
        let size = roster.members.len() as u32 / roster.groups;
        words.extend([glue.inputs.len() as u32, glue.outputs.len() as u32]);
        words.extend([roster.groups, size, roster.subgroup_size, roster.first_lane]);
        for member in &roster.members {
            words.push(match member.pixel {
                Some(_) => Role::Counts,
                None if glue.needs_quads => Role::Helps,
                None => Role::Absent,
            } as u32);
            words.extend(member.words.as_flattened());
        }
        words
    }

    /// Reads the results of a run that has ended into a stage for each pixel.
    fn read(&self, mut words: &[u32], source: &Program<'_>, stages: &mut [Stage]) -> Option<()> {
        let mut take = |count: usize| words.split_off(..count);
        let interface = source.interface().ok()?;
        for (resource, before) in self.glue.buffers.iter().zip(&self.buffers) {
            let after = take(before.len())?;
            let Resource::Bound(binding) = resource else { continue };
            let place = Place::Buffer(*binding, 0);
            if interface.buffers.iter().any(|it| it.place == place && it.is_writable) {
                stages[0].regions.insert(place, Region::observed(after.iter().copied(), before));
            }
        }
        for image in self.images.iter().filter(|image| image.is_storage) {
            let before: Vec<_> = image.level(0).collect();
            let after = take(before.len())?.iter().copied();
            stages[0].regions.insert(image.place(), Region::observed(after, &before));
        }
        for member in &self.roster.members {
            let is_discarded = take(1)? == [1];
            let outputs = take((1 + OUTPUT_WORDS) * self.glue.outputs.len())?;
            let Some(pixel) = member.pixel else { continue };
            let stage = stages.get_mut(pixel)?;
            stage.discarded = stage.discarded.and(Some(is_discarded));
            for ((place, _), output) in
                self.glue.outputs.iter().zip(outputs.chunks(1 + OUTPUT_WORDS))
            {
                let own = output.get(1..=output[0] as usize)?.iter().copied();
                stage.regions.extend((!is_discarded).then(|| (*place, Region::observed(own, &[]))));
            }
        }
        Some(())
    }
}

pub fn run(
    glue: &Glue,
    source: &Program<'_>,
    entry: EntryPoint<'_>,
    Setting { inputs, allowance, .. }: Setting<'_>,
) -> Result<Outputs, NoVerdict> {
    let (interface, unable) = (source.interface()?, NoVerdict::unsupported);
    let buffers = glue.buffers.iter().map(|resource| resource.words(inputs, entry));
    let images = glue.textures.iter().map(|binding| {
        let mut alike = interface.images.iter().filter(|image| image.binding == *binding);
        alike.next().filter(|_| alike.next().is_none())
    });
    let places: Vec<_> = glue.inputs.iter().map(|&(place, _)| place).collect();
    let job = Job {
        glue,
        buffers: buffers.collect::<Option<_>>().ok_or(unable("a buffer that the inputs lack"))?,
        images: images.collect::<Option<_>>().ok_or(unable("several images at one binding"))?,
        roster: source.roster(entry, inputs, &places)?,
    };
    let members = &job.roster.members;
    let can_store = interface.buffers.iter().any(|it| it.is_writable)
        || job.images.iter().any(|it| it.is_storage);
    if members.is_empty() || members.len() > MAX_INVOCATIONS {
        return Err(unable("too many invocations, or none"));
    } else if glue.buffers.iter().enumerate().any(|(at, it)| glue.buffers[..at].contains(it)) {
        return Err(unable("two buffers at one binding"));
    } else if glue.needs_quads && can_store && members.iter().any(|it| it.pixel.is_none()) {
        return Err(unable("a helper invocation could store"));
    }

    let reply = Helper::Clang.words(&json!({"job": job.words(source, allowance.laps)}));
    let reply = reply
        .map_err(|(Trouble::Unable(why) | Trouble::Rejected(why))| NoVerdict::unsupported(why))?;
    let (status, rest) = reply.split_first().ok_or(unable("the runner said nothing"))?;
    let cause = || String::from_iter(rest.iter().filter_map(|&letter| char::from_u32(letter)));
    match status {
        0 => {}
        1 => return Err(NoVerdict::Undefined(cause().into())),
        2 => return Err(NoVerdict::out_of_bounds(cause())),
        3 => return Err(NoVerdict::Endless(cause().into())),
        _ => return Err(NoVerdict::unsupported(cause())),
    }
    let discarded = (entry.model() == Some(ExecutionModel::Fragment)).then_some(false);
    let stages = EntryName::of_each_pixel(entry, inputs).map(|entry| Stage {
        entry,
        discarded,
        ..Stage::default()
    });
    let mut stages: Vec<_> = stages.collect();
    job.read(rest, source, &mut stages).ok_or(unable("the runner's results are cut short"))?;
    Ok(Outputs { stages, ..Outputs::default() })
}
